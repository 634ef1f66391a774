import { expensiveJoin } from './expensive-join';
import type { Rule } from './rule';
import { selectStar } from './select-star';

export const RULES: Rule[] = [expensiveJoin, selectStar];
