// Line icons on a grid of 24, in the colour of the text around them.
const ring = (x: number, y: number, r: number) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  alert: 'M12 4 2.5 20h19zM12 10v4M12 17v.01',
  arrowDown: 'M12 5v14M6 13l6 6 6-6',
  arrowLeft: 'M19 12H5M11 6l-6 6 6 6',
  arrowRight: 'M5 12h14M13 6l6 6-6 6',
  arrowUp: 'M12 19V5M6 11l6-6 6 6',
  bell: 'M6 10a6 6 0 0 1 12 0c0 5 2 7 2 7H4s2-2 2-7M10 20.5h4',
  chat: 'M6 4h12a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H9l-5 4V6a2 2 0 0 1 2-2',
  check: 'm5 12.5 4.5 4.5L19 7',
  chevronDown: 'm6 9 6 6 6-6',
  chevronLeft: 'm15 6-6 6 6 6',
  chevronRight: 'm9 6 6 6-6 6',
  clock: `${ring(12, 12, 9)}M12 7v5l3 2`,
  close: 'M6 6l12 12M18 6 6 18',
  columns: 'M3 5h18v14H3zM12 5v14',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  disk: 'M3 13h18v6H3zM3 13l3-8h12l3 8M7 16v.01',
  download: 'M12 4v11M7 10l5 5 5-5M4 20h16',
  edit: 'M4 20l1-4L16.5 4.5l3 3L8 19zM14 7l3 3',
  external: 'M14 4h6v6M20 4l-9 9M18 14v6H4V6h6',
  eye: `M2 12s3.5-7 10-7 10 7 10 7-3.5 7-10 7S2 12 2 12${ring(12, 12, 3)}`,
  file: 'M6 3h8l5 5v13H6zM14 3v5h5',
  folder: 'M3 7a2 2 0 0 1 2-2h4l2 3h8a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z',
  globe: `${ring(12, 12, 9)}M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18`,
  image: `M4 4h16v16H4zM4 17l5-5 8 8${ring(15, 9, 1.5)}`,
  keyboard: 'M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8',
  link: 'M10 14a4 4 0 0 0 6 0l3-3a4 4 0 0 0-6-6l-1 1M14 10a4 4 0 0 0-6 0l-3 3a4 4 0 0 0 6 6l1-1',
  list: 'M4 6h16M4 12h16M4 18h16',
  minus: 'M5 12h14',
  more: `${ring(5, 12, 0.75)}${ring(12, 12, 0.75)}${ring(19, 12, 0.75)}`,
  plus: 'M12 5v14M5 12h14',
  record: `${ring(12, 12, 9)}${ring(12, 12, 3)}`,
  refresh: 'M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 3.5v5h-5',
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  shield: 'M12 3 4.5 6v6c0 4.5 3.5 7.5 7.5 9 4-1.5 7.5-4.5 7.5-9V6z',
  signOut: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
  sliders: `M4 8h8M17 8h3M4 16h3M12 16h8${ring(14.5, 8, 2.5)}${ring(9.5, 16, 2.5)}`,
  stop: 'M7 7h10v10H7z',
  terminal: 'm5 7 5 5-5 5M12 18h7',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  undo: 'M9 5 4 10l5 5M4 10h11a5 5 0 0 1 0 10h-4',
  upload: 'M12 15V4M7 9l5-5 5 5M4 20h16',
  user: `${ring(12, 8, 4)}M4.5 21a7.5 7 0 0 1 15 0`,
};
export type IconName = keyof typeof PATHS;

export function Icon({ name, size = 16 }: { name: IconName; size?: number }) {
  return (
    <svg class="icon" width={size} height={size} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
