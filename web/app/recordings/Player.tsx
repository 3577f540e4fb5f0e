// Plays one recording with asciinema's player, which brings the seek bar and its keys.
import 'asciinema-player/dist/bundle/asciinema-player.css';
import { create } from 'asciinema-player';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Api } from '../../client/api.ts';
import type { Recording } from '../../client/protocol.ts';
import { Loading, Problem } from '../team/parts.tsx';
import { Button } from '../ui/Button.tsx';
import { fetchCast } from './casts.ts';

const SPEEDS = [0.5, 1, 2, 4, 8];
const LONGEST_PAUSE_SECONDS = 2;

export function Player({ api, recording, onClose }: { api: Api; recording: Recording; onClose(): void }) {
  const [{ cast, problem }, setLoaded] = useState<{ cast?: string; problem?: string }>({});
  const [speed, setSpeed] = useState(1);
  const [skipsPauses, setSkipsPauses] = useState(false);
  const stage = useRef<HTMLDivElement>(null);
  const place = useRef({ seconds: 0, isPlaying: true, skipsPauses });

  useEffect(() => {
    const left = new AbortController();
    fetchCast(api, recording, left.signal)
      .then((blob) => blob.text())
      .then(
        (cast) => setLoaded({ cast }),
        (error: Error) => setLoaded({ problem: error.message }),
      );
    return () => left.abort();
  }, [recording.id]);

  // A player's speed is fixed, so another takes over at the same place.
  useEffect(() => {
    if (cast === undefined || !stage.current) return;
    // Without its pauses it has another timeline, so it starts again.
    if (place.current.skipsPauses !== skipsPauses) place.current = { seconds: 0, isPlaying: true, skipsPauses };
    const at = place.current;
    const player = create({ data: cast }, stage.current, {
      speed,
      autoPlay: at.isPlaying,
      preload: true,
      idleTimeLimit: skipsPauses ? LONGEST_PAUSE_SECONDS : undefined,
      startAt: at.seconds,
      poster: at.seconds > 0 ? `npt:${at.seconds}` : undefined,
      fit: 'both',
      controls: true,
      terminalFontFamily: getComputedStyle(stage.current).getPropertyValue('--mono'),
    });
    let hasStarted = false;
    for (const event of ['playing', 'pause', 'ended'] as const) {
      player.addEventListener(event, () => {
        at.isPlaying = event === 'playing';
        hasStarted = true;
      });
    }
    return () => {
      const seconds = hasStarted ? player.getCurrentTime() : player.getCurrentTime() || at.seconds;
      const hasEnded = seconds >= (player.getDuration() ?? Number.POSITIVE_INFINITY);
      Object.assign(at, hasEnded ? { seconds: 0, isPlaying: true } : { seconds });
      player.dispose();
    };
  }, [cast, speed, skipsPauses]);

  return (
    <>
      <div class="recording-controls">
        <Button icon="chevronLeft" autofocus onClick={onClose}>
          All recordings
        </Button>
        <label>
          <input type="checkbox" checked={skipsPauses} onChange={() => setSkipsPauses(!skipsPauses)} />
          Skip pauses
        </label>
        <label>
          Speed
          <select value={speed} onChange={({ currentTarget }) => setSpeed(Number(currentTarget.value))}>
            {SPEEDS.map((each) => (
              <option key={each} value={each}>
                {each}×
              </option>
            ))}
          </select>
        </label>
      </div>
      <Problem text={problem} />
      {cast === undefined ? !problem && <Loading /> : <div class="recording-stage" ref={stage} />}
    </>
  );
}
