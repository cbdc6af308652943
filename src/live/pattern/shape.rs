//! Groups the keys that a purge leaves by shape: a glob with `*` for each segment that is an id.
//!
//! A shape matches its keys strictly, so it can be copied into an `--owns-file` to claim them.
//! Memory is bounded, and the groups do not depend on the order of the keys.

use super::{KeyName, SECONDARY_SEPARATORS};
use crate::live::statistics::KeyStatistics;
use crate::report::escape::is_unprintable;
use crate::template::{Part, Template};

/// With more shapes than this, those with the same number of segments are merged.
const MAX_SHAPE_COUNT: usize = 24;
const MAX_SEGMENT_COUNT: usize = 16;
/// A longer segment is treated as an id.
const MAX_LITERAL_LENGTH: usize = 48;

#[derive(Default)]
pub struct ShapeGroups {
    groups: Vec<(Shape, KeyStatistics)>,
    is_merging: bool,
}

#[derive(PartialEq)]
struct Shape {
    separator: u8,
    /// `None` is a wildcard.
    segments: Vec<Option<String>>,
}

impl ShapeGroups {
    pub fn add_key(&mut self, key: &[u8]) {
        self.get_group(Shape::from_text(&KeyName::from_key(key).text)).add_key(key, None);
        if !self.is_merging && self.groups.len() > MAX_SHAPE_COUNT {
            self.is_merging = true;
            for (shape, statistics) in std::mem::take(&mut self.groups) {
                self.get_group(shape).merge_statistics(&statistics);
            }
        }
    }

    /// Each shape's glob and keys, sorted by glob.
    pub fn into_groups(self) -> Vec<(String, KeyStatistics)> {
        let groups =
            self.groups.into_iter().map(|(shape, statistics)| (shape.to_glob(), statistics));
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by(|left, right| left.0.cmp(&right.0));
        groups
    }

    fn get_group(&mut self, shape: Shape) -> &mut KeyStatistics {
        let index = self.groups.iter().position(|(known, _)| {
            let is_mergeable =
                known.separator == shape.separator && known.segments.len() == shape.segments.len();
            is_mergeable && (self.is_merging || *known == shape)
        });
        let Some(index) = index else {
            return &mut self.groups.push_mut((shape, KeyStatistics::default())).1;
        };
        let (known, statistics) = &mut self.groups[index];
        for (known_segment, segment) in known.segments.iter_mut().zip(shape.segments) {
            if *known_segment != segment {
                *known_segment = None;
            }
        }
        statistics
    }
}

impl Shape {
    fn from_text(text: &[u8]) -> Self {
        let secondary = text.iter().copied().find(|byte| SECONDARY_SEPARATORS.contains(byte));
        let separator = if text.contains(&b':') { b':' } else { secondary.unwrap_or(b':') };
        let classify_segment = |(index, segment): (usize, &[u8])| {
            let segment = str::from_utf8(segment).ok()?;
            let is_id = segment.len() > MAX_LITERAL_LENGTH
                || segment.contains(is_unprintable)
                || index > 0 && segment.contains(|character: char| character.is_ascii_digit());
            (!is_id).then(|| segment.to_owned())
        };
        let segments = text.splitn(MAX_SEGMENT_COUNT, |&byte| byte == separator);
        Self { separator, segments: segments.enumerate().map(classify_segment).collect() }
    }

    fn to_glob(&self) -> String {
        let format_segment = |segment: &Option<String>| match segment {
            Some(text) => Template::from(vec![Part::Text { text: text.clone() }]).to_glob(),
            None => "*".into(),
        };
        let segments: Vec<_> = self.segments.iter().map(format_segment).collect();
        segments.join(&char::from(self.separator).to_string())
    }
}
