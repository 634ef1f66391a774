/** Tracks which things are tied together, directly or through others. */
export class DisjointSets<Member> {
  private readonly leaders = new Map<Member, Member>();

  join(members: Member[]): void {
    const [first, ...rest] = members.map((member) => this.leaderOf(member));
    for (const leader of rest) if (first !== undefined && leader !== first) this.leaders.set(leader, first);
  }

  areJoined(first: Member, second: Member): boolean {
    return this.leaderOf(first) === this.leaderOf(second);
  }

  /** Returns the member that represents the whole set. */
  leaderOf(member: Member): Member {
    let leader = member;
    for (let next = this.leaders.get(leader); next !== undefined; next = this.leaders.get(leader)) leader = next;
    for (let step = member; step !== leader;) {
      const next = this.leaders.get(step) as Member;
      this.leaders.set(step, leader);
      step = next;
    }
    return leader;
  }
}
