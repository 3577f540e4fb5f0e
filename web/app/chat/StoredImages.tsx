// The images of a stored message, each fetched when it is first drawn.
import { useEffect, useState } from 'preact/hooks';
import type { ChatImage, ChatMessage } from '../../client/chat-protocol.ts';
import type { Desk } from './desk.ts';
import { Thumbnail } from './Thumbnail.tsx';

function StoredImage({ desk, messageId, index }: { desk: Desk; messageId: string; index: number }) {
  const [image, setImage] = useState<ChatImage>();
  useEffect(() => {
    const fields = { chatId: desk.chatId.value, messageId, index };
    desk.client.request('image.get', fields).then((reply) => setImage(reply.image), desk.report);
  }, []);
  return <Thumbnail image={image} />;
}

export const storedImages = (desk: Desk, { id, images }: ChatMessage) =>
  images?.map((_, index) => <StoredImage key={index} desk={desk} messageId={id} index={index} />);
