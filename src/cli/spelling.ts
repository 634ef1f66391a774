import type { Spelling } from '../commands/caller';
import { shellWord } from './layout';

export const AS_FLAGS: Spelling = {
  option(name, value) {
    const flag = `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
    return value === undefined ? flag : `${flag} ${value}`;
  },
  howToAnswer({ columns, choices }) {
    const flags = columns.map((column) => `--type ${shellWord(`${column}=TYPE`)}`);
    return `Add --tables DIR, or ${flags.join(' ')}, where TYPE may be ${choices.join(', ')}.`;
  },
};
