import type { ImagePart } from '@ag-ui/core'
import { toBase64 } from '../client/media.ts'

/** Models scale larger pictures down anyway. */
const MAX_SIDE = 2000
const MAX_BYTES_AS_IS = 1_000_000

/**
 * The types that models take, and how each begins in base64. A browser goes by a file's name, which
 * is often wrong for a saved picture, and a provider may refuse data of another type than is stated.
 */
const SIGNATURES: Record<string, string> = {
  'image/png': 'iVBORw0KGg',
  'image/jpeg': '/9j/',
  'image/gif': 'R0lGOD',
  'image/webp': 'UklGR',
}

/** Reads a picture for a message. A phone's photo is shrunk, or it would not fit in a request. */
export async function readImage(file: File): Promise<ImagePart> {
  const bitmap = await createImageBitmap(file)
  const scale = Math.min(1, MAX_SIDE / Math.max(bitmap.width, bitmap.height))
  if (scale === 1 && file.size <= MAX_BYTES_AS_IS) {
    const value = toBase64(new Uint8Array(await file.arrayBuffer()))
    const mimeType = Object.keys(SIGNATURES).find((type) => value.startsWith(SIGNATURES[type]!))
    if (mimeType) return toPart(mimeType, value)
  }
  return toPart('image/jpeg', toJpeg(bitmap, scale))
}

function toPart(mimeType: string, value: string): ImagePart {
  return { type: 'image', source: { type: 'data', mimeType, value } }
}

/** As base64. */
function toJpeg(bitmap: ImageBitmap, scale: number): string {
  const canvas = document.createElement('canvas')
  const width = (canvas.width = Math.ceil(bitmap.width * scale))
  const height = (canvas.height = Math.ceil(bitmap.height * scale))
  const pen = canvas.getContext('2d') as CanvasRenderingContext2D
  // JPEG would turn what is transparent black.
  pen.fillStyle = '#fff'
  pen.fillRect(0, 0, width, height)
  pen.drawImage(bitmap, 0, 0, width, height)
  return canvas.toDataURL('image/jpeg', 0.85).split(',')[1]!
}
