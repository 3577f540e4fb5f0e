// Where the system's Chromium is, for tests and benchmarks.
import which from 'which';

// The headless shell draws no window around a page, which saves a third of these tests' time.
export const executablePath = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']
  .map((name) => which.sync(name, { nothrow: true }))
  .find(Boolean);
