import { RULES } from '../../src/rules';

/** The settings that turn on what is off by default too. */
export const EVERY_RULE = { levels: Object.fromEntries(RULES.map(({ name, severity }) => [name, severity])), isDashboard: true };
