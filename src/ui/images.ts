import type { ImagePart } from '@ag-ui/core'

/** Models scale larger pictures down anyway. */
const MAX_SIDE = 2000
const MAX_BYTES_AS_IS = 1_000_000

/** Reads a picture for a message. A phone's photo is shrunk, or it would not fit in a request. */
export async function readImage(file: File): Promise<ImagePart> {
  const bitmap = await createImageBitmap(file)
  const scale = Math.min(1, MAX_SIDE / Math.max(bitmap.width, bitmap.height))
  const fits = scale === 1 && file.size <= MAX_BYTES_AS_IS && /png|jpeg|webp|gif/.test(file.type)
  const url = fits ? await toDataUrl(file) : toJpeg(bitmap, scale)
  const [, mimeType = '', , value = ''] = url.split(/[:;,]/)
  return { type: 'image', source: { type: 'data', mimeType, value } }
}

function toDataUrl(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result as string)
    reader.onerror = reject
    reader.readAsDataURL(file)
  })
}

function toJpeg(bitmap: ImageBitmap, scale: number): string {
  const canvas = document.createElement('canvas')
  const width = (canvas.width = Math.ceil(bitmap.width * scale))
  const height = (canvas.height = Math.ceil(bitmap.height * scale))
  const pen = canvas.getContext('2d') as CanvasRenderingContext2D
  // JPEG would turn what is transparent black.
  pen.fillStyle = '#fff'
  pen.fillRect(0, 0, width, height)
  pen.drawImage(bitmap, 0, 0, width, height)
  return canvas.toDataURL('image/jpeg', 0.85)
}
