// Makes sure that a suite cleans up and prints what it has, however it ends.

/** `finish` must be synchronous, so that it can run as the process exits. */
export async function guarded(minutes: number, work: () => Promise<void>, finish: () => void): Promise<void> {
  const abandon = (why: string) => {
    console.error(why);
    process.exit(2);
  };
  const deadline = setTimeout(abandon, minutes * 60_000, `Gave up after ${minutes} minutes.`);
  process.on('SIGINT', abandon).on('SIGTERM', abandon).once('exit', finish);
  await work();
  clearTimeout(deadline);
  process.off('SIGINT', abandon).off('SIGTERM', abandon).off('exit', finish);
  finish();
}
