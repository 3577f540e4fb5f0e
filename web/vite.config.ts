// How the page is bundled.
import { defineConfig } from 'vite';

export default defineConfig({
  root: `${import.meta.dirname}/app`,
  // The page may be served under any sub-path.
  base: './',
  logLevel: 'warn',
  // The development server's scan for dependencies does not read tsconfig.json.
  optimizeDeps: { rolldownOptions: { transform: { jsx: { importSource: 'preact' } } } },
  build: {
    outDir: '../../dist/page',
    emptyOutDir: true,
    // Minified for ES2020 or lower, xterm.js 6.0.0 freezes in vim.
    target: 'es2022',
    chunkSizeWarningLimit: 800,
  },
});
