import { SLOT_STEP } from '../../jobs/findings/slot-contention';

const HOUR_SECONDS = 3600;
/** BigQuery keeps the slots that it adds for at least this long. */
const HELD_SECONDS = 60;
/** Slots are counted in whole hundredths, so that the end of a job subtracts exactly what its start added. */
const PARTS = 100;

/** What one autoscaling reservation with no baseline and no maximum would bill for some jobs. */
export class Autoscaler {
  /** By hour, how the slots in use change at each second. */
  private readonly changes = new Map<number, Int32Array>();

  /** Assumes that a job uses its slots evenly, over every second in which it runs. */
  add(startMs: number, endMs: number, slotMs: number): void {
    const start = Math.floor(startMs / 1000);
    const end = Math.max(start + 1, Math.ceil(endMs / 1000));
    const parts = Math.ceil((slotMs * PARTS) / 1000 / (end - start));
    this.change(start, parts);
    this.change(end, -parts);
  }

  private change(second: number, parts: number): void {
    const hour = Math.floor(second / HOUR_SECONDS);
    let changes = this.changes.get(hour);
    if (!changes) this.changes.set(hour, (changes = new Int32Array(HOUR_SECONDS)));
    const index = second - hour * HOUR_SECONDS;
    changes[index] = (changes[index] ?? 0) + parts;
  }

  run(): { slotSeconds: number; peak: number } {
    let [now, demand, held, heldUntil, slotSeconds, peak] = [0, 0, 0, 0, 0, 0];
    const advance = (next: number): void => {
      const needed = Math.ceil(demand / PARTS / SLOT_STEP) * SLOT_STEP;
      if (needed > held) [held, heldUntil] = [needed, now + HELD_SECONDS];
      const release = Math.min(next, Math.max(now, heldUntil));
      slotSeconds += held * (release - now) + needed * (next - release);
      peak = Math.max(peak, held);
      if (release < next) held = needed;
      now = next;
    };
    for (const [hour, changes] of [...this.changes].sort(([first], [second]) => first - second)) {
      for (let second = 0; second < HOUR_SECONDS; second++) {
        const change = changes[second];
        if (!change) continue;
        advance(hour * HOUR_SECONDS + second);
        demand += change;
      }
    }
    advance(now + HELD_SECONDS);
    return { slotSeconds, peak };
  }
}
