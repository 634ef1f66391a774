export const RUNS = 3;

export const median = (values: number[]): number => values.toSorted((first, second) => first - second)[values.length >> 1] ?? 0;

export function msOf(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

/** Unlike the clock, this does not count the time that other programs take. */
export function processorMsOf(work: () => unknown): number {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The heap that is in use once garbage is collected. */
export function liveBytes(): number {
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}

/** Each work's median time. They take turns, so that a busy moment of the machine falls on all alike. */
export function medianTimes(works: (() => unknown)[], runs = RUNS, timeOf = msOf): number[] {
  const rounds = Array.from({ length: runs }, () =>
    works.map((work) => {
      liveBytes();
      return timeOf(work);
    }),
  );
  return works.map((_, index) => median(rounds.map((round) => round[index])));
}
