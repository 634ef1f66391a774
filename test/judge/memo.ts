import { LRUCache } from 'lru-cache';

/** Remembers the latest answers of a function whose argument is plain data. */
export function memoized(max, compute) {
  const answers = new LRUCache({ max });
  return (argument) => {
    const key = JSON.stringify(argument);
    if (!answers.has(key)) answers.set(key, compute(argument));
    return answers.get(key);
  };
}
