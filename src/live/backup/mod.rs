//! The backup file: a signature, a version, and records that are checksummed one by one.
//!
//! `purge` writes it and `restore` reads it. Users store these files, so every version 1 file must
//! remain readable. `docs/decommissioning.md` specifies the format.

mod pieces;
mod reader;
mod record;
mod stream;
mod writer;

pub use pieces::{can_copy_in_pieces, copy_in_pieces};
pub use reader::Reader;
pub use record::{Command, DumpedKey, Header, Record, get_local_time};
pub use writer::Writer;

const SIGNATURE: &[u8; 16] = b"redislint-backup";
const VERSION: u32 = 1;

/// The body's length and checksum, then the checksum of those two and of the frame's offset.
type FrameHeader = [u8; 12];

/// The offset is checksummed so that a backup inside a stored value is never parsed as records.
fn build_frame_header(offset: u64, length: u32, checksum: u32) -> FrameHeader {
    let mut frame_header = [0; 12];
    frame_header[..4].copy_from_slice(&length.to_le_bytes());
    frame_header[4..8].copy_from_slice(&checksum.to_le_bytes());
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&frame_header[..8]);
    hasher.update(&offset.to_le_bytes());
    frame_header[8..].copy_from_slice(&hasher.finalize().to_le_bytes());
    frame_header
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn generate_records() -> impl Strategy<Value = Vec<Record>> {
        let generate_bytes = || prop::collection::vec(any::<u8>(), 0..20);
        let record = prop_oneof![
            (
                any::<u64>(),
                generate_bytes(),
                prop::option::of(1..i64::MAX),
                generate_bytes(),
                any::<Option<u64>>()
            )
                .prop_map(|(id, key, expiry, payload, memory_bytes)| {
                    Record::Key { id, dump: DumpedKey { key, expiry, payload, memory_bytes } }
                }),
            (any::<u64>(), prop::collection::vec(generate_bytes(), 0..3)).prop_map(
                |(id, arguments)| {
                    Record::Piece { id, commands: vec![Command::new("SADD", arguments)] }
                }
            ),
            (any::<u64>(), generate_bytes()).prop_map(|(id, key)| Record::BigKey {
                id,
                key,
                expiry: None,
                piece_count: id
            }),
            any::<u64>().prop_map(|id| Record::Withdrawal { id }),
        ];
        prop::collection::vec(record, 1..6)
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(128))]
        #[test]
        fn corruption_loses_only_the_affected_record(records in generate_records(), offset: prop::sample::Index, bit in 0..8u8) {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("backup");
            let writer = Writer::create_file(&path, &Header::default()).unwrap();
            let get_size = || std::fs::metadata(&path).unwrap().len() as usize;
            let start = get_size();
            let ends: Vec<_> = records.iter().map(|record| {
                writer.append_records(std::slice::from_ref(record)).unwrap();
                get_size()
            }).collect();
            let mut bytes = std::fs::read(&path).unwrap();
            let read_records = |bytes: &[u8]| {
                std::fs::write(&path, bytes).unwrap();
                let mut reader = Reader::open_file(&path).unwrap();
                let parsed: Vec<_> = std::iter::from_fn(|| reader.read_record().unwrap()).skip(1).collect();
                (parsed, reader.damaged_region_count)
            };
            prop_assert_eq!(read_records(&bytes), (records.clone(), 0));

            let offset = start + offset.index(bytes.len() - start);
            let affected_index = ends.iter().position(|&end| offset < end).unwrap();
            prop_assert_eq!(read_records(&bytes[..offset]), (records[..affected_index].to_vec(), 0));
            bytes[offset] ^= 1u8 << bit;
            prop_assert_eq!(read_records(&bytes), ([&records[..affected_index], &records[affected_index + 1..]].concat(), 1));
        }
    }
}
