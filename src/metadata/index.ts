export { decodeMetadata } from './decode.ts'
export { encodeMetadata, type ContextEntry } from './encode.ts'
export { METADATA_LIMITS, METADATA_PREFIX, MetadataError } from './rules.ts'
export type { JsonValue, Metadata, MetadataFault, MetadataFaultCode } from './rules.ts'
