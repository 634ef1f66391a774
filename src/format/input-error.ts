/** Something is wrong with what the user supplied. The message is all that they need to see. */
export class InputError extends Error {}
