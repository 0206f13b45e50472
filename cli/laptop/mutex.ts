/** Lets in one caller at a time, in the order in which they asked. */
export class Mutex {
  #lastRelease: Promise<void> = Promise.resolve();

  /** Resolves to what lets the next caller in. */
  async acquire(): Promise<() => void> {
    const earlier = this.#lastRelease;
    let release = () => {};
    this.#lastRelease = new Promise((resolve) => {
      release = resolve;
    });
    await earlier;
    return release;
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    const release = await this.acquire();
    try {
      return await work();
    } finally {
      release();
    }
  }

  /** Waits for those who have asked so far. */
  whenFree(): Promise<void> {
    return this.#lastRelease;
  }
}
