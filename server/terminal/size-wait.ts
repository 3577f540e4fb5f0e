// A new terminal waits a moment for its client's size, and otherwise starts at the default one.

const SIZE_WAIT_MS = 300;

export class SizeWait {
  /** The size has come. */
  end = (): void => {};

  begin(): Promise<void> {
    return new Promise((resolve) => {
      this.end = resolve;
      setTimeout(resolve, SIZE_WAIT_MS);
    });
  }
}
