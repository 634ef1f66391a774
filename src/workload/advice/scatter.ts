/** How far some figures lie from the straight line that fits them best over time. */
export class Scatter {
  private count = 0;
  private meanTime = 0;
  private mean = 0;
  private timeSquares = 0;
  private squares = 0;
  private products = 0;

  add(time: number, value: number): void {
    const [timeStep, step] = [time - this.meanTime, value - this.mean];
    this.count++;
    this.meanTime += timeStep / this.count;
    this.mean += step / this.count;
    this.timeSquares += timeStep * (time - this.meanTime);
    this.squares += step * (value - this.mean);
    this.products += timeStep * (value - this.mean);
  }

  /** The standard deviation from the line, as a share of the mean. */
  get share(): number {
    const explained = this.products ** 2 / this.timeSquares || 0;
    return Math.sqrt(Math.max(0, this.squares - explained) / this.count) / this.mean || 0;
  }
}
