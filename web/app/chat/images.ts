// From a pasted or chosen file to an image that a message can carry.
import { type ChatImage, IMAGE_TYPES, MAX_IMAGE_BYTES, MAX_MESSAGE_IMAGE_BYTES } from '../../client/chat-protocol.ts';

/** The longer side of an image that had to be made smaller. The model sees no more than this. */
const SHRUNK_PX = 2576;

export const imageUrl = ({ mediaType, data }: ChatImage) => `data:${mediaType};base64,${data}`;

/** Of a frame, for the text beside the images. */
const TEXT_ROOM_BYTES = 1024 * 1024;

/** How large one more image may be, in a message that has these. */
export function roomBeside(images: ChatImage[]): number {
  const used = images.reduce((bytes, { data }) => bytes + (data.length / 4) * 3, TEXT_ROOM_BYTES);
  return Math.min(MAX_IMAGE_BYTES, MAX_MESSAGE_IMAGE_BYTES - used);
}

export async function readImage(file: File, maxBytes: number): Promise<ChatImage> {
  const refusal = new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  if (!IMAGE_TYPES.some((type) => type === file.type)) throw refusal;
  const bitmap = await createImageBitmap(file).catch(() => Promise.reject(refusal));
  const blob = file.size > maxBytes ? await shrink(bitmap) : file;
  bitmap.close();
  if (blob.size > maxBytes) throw new Error(`${file.name} does not fit in this message. Send it in the next one.`);
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
  return { mediaType: blob.type as ChatImage['mediaType'], data: url.slice(url.indexOf(',') + 1) };
}

function shrink(bitmap: ImageBitmap): Promise<Blob> {
  const scale = Math.min(1, SHRUNK_PX / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  canvas.getContext('2d')?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: 'image/jpeg', quality: 0.85 });
}
