//! Tells a library that is built for a feature from one that only has some code for it.
//!
//! A compiler that may use AVX writes no older vector instruction, and one that may use BMI2 shifts
//! by no `cl`. So a sample of the functions decides.

use keelblas_protocol::features::Feature;

use super::sites::outlines;
use crate::image::Image;

const MOST_FUNCTIONS: usize = 1024;
const MOST_INSTRUCTIONS: usize = 256;
const MOST_VOTES: usize = 34;
/// A few functions are in assembly, or come from the compiler's own library.
const MOST_AGAINST: usize = 2;

/// The feature is AVX or BMI2.
pub fn is_built_for(image: Image, feature: Feature) -> bool {
    /// A prime, so that the sample is spread over all of the library from its start.
    const STRIDE: usize = 2_654_435_761;
    let count = image.function_count();
    let sample = (0..count.min(MOST_FUNCTIONS)).filter_map(|i| image.function(i * STRIDE % count));
    let votes = sample.filter_map(|function| {
        let mut choices =
            outlines(function).take(MOST_INSTRUCTIONS).filter_map(|(_, it)| it.choice);
        choices.find_map(|(its_feature, is_used)| (its_feature == feature).then_some(is_used))
    });
    let mut tally = [0; 2];
    for is_used in votes.take(MOST_VOTES) {
        tally[usize::from(is_used)] += 1;
        if tally[0] > MOST_AGAINST {
            return false;
        }
    }
    tally[1] > tally[0] * 8
}
