// Starts the page.
import '@xterm/xterm/css/xterm.css';
import './ui/theme.css';
import './ui/ui.css';
import './ui/overlays.css';
import { render } from 'preact';
import { followTheme } from './preferences.ts';
import { followPush } from './push/follow.ts';
import { ConfirmLogin, isLoginAsked } from './session/ConfirmLogin.tsx';
import { SignIn, Unreachable } from './session/SignIn.tsx';
import { session, startSession } from './session/session.ts';
import { Shell } from './shell/Shell.tsx';
import { Notices } from './ui/notices.tsx';
import { followViewport } from './viewport.ts';

function Page() {
  const now = session.value;
  if (now.name === 'signedIn' && isLoginAsked.value) return <ConfirmLogin key={now} session={now} />;
  if (now.name === 'signedIn') return <Shell key={now} session={now} />;
  if (now.name === 'signedOut') return <SignIn message={now.message} />;
  return now.name === 'unreachable' ? <Unreachable message={now.message} /> : null;
}

followTheme();
followViewport();
followPush();
startSession();
render(
  <>
    <Page />
    <Notices />
  </>,
  document.getElementById('app') as HTMLElement,
);
