// A short name for a device, from its User-Agent. Each browser also names those it descends from, so order matters.
const BROWSERS = {
  Edge: /Edg\w*\//,
  Opera: /OPR\//,
  Firefox: /Firefox|FxiOS/,
  Chrome: /Chrom|CriOS/,
  Safari: /Safari/,
};
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  ChromeOS: /CrOS/,
  macOS: /Macintosh/,
  Windows: /Windows/,
  Linux: /Linux/,
};

export function deviceName(userAgent: string): string {
  const [browser, system] = [BROWSERS, SYSTEMS].map(
    (patterns) => Object.entries(patterns).find(([, pattern]) => pattern.test(userAgent))?.[0],
  );
  return browser && system ? `${browser} on ${system}` : userAgent;
}
