// An image in a message, small until it is clicked.
import { useState } from 'preact/hooks';
import type { ChatImage } from '../../client/chat-protocol.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { Icon } from '../ui/Icon.tsx';
import { imageUrl } from './images.ts';

export function Thumbnail({ image }: { image?: ChatImage }) {
  const [isLarge, setLarge] = useState(false);
  const picture = image && <img src={imageUrl(image)} alt="Attachment" />;
  return (
    <>
      <button type="button" class="chat-thumbnail" aria-label="View the image" onClick={() => setLarge(true)}>
        {picture ?? <Icon name="image" />}
      </button>
      {isLarge && image && (
        <Dialog title="Image" wide onClose={() => setLarge(false)}>
          <img class="chat-picture" src={imageUrl(image)} alt="Attachment" />
        </Dialog>
      )}
    </>
  );
}
