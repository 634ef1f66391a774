export const CONFIG_FILE = 'bqopt.json';
