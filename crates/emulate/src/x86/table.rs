//! Every opcode that is emulated, with its feature and its meaning.

use keelblas_protocol::features::Feature;
use yaxpeax_x86::long_mode::Opcode;

use super::float::Unit;
use super::integer::{Sources, left, right, saturate_unsigned};
use super::machine::Machine;
use super::strings::{Answer, Lengths};
use super::{CARRY, OVERFLOW, Sse2, Sse2::*, bits, general, masked, strings};
use crate::lanes::{build, replace, saturate, signed, unsigned};
use crate::{Stop, aes};

/// All but the last two compute each half of a vector in turn. Without VEX, a whole register's
/// worth of memory must be aligned.
#[derive(Clone, Copy)]
pub enum Meaning {
    Integer(fn(Sources) -> u128),
    /// The same, from an address that need never be aligned.
    Move(fn(Sources) -> u128),
    /// A copy from or to an address that must always be.
    Aligned,
    /// What SSE2 does to the same two sources.
    Plain(Sse2),
    Float(fn(Sources, &mut Unit) -> Result<u128, Stop>),
    /// With the bits of an index, and of an element.
    Gather([u32; 2]),
    Other(fn(&mut Machine) -> Result<(), Stop>),
}

/// The features of a VEX form without its L bit, and with it.
type Widths = [Option<Feature>; 2];
const AVX: Widths = [Some(Feature::Avx); 2];
const AVX2: Widths = [Some(Feature::Avx2); 2];
const BOTH: Widths = [Some(Feature::Avx), Some(Feature::Avx2)];
const SHORT: Widths = [Some(Feature::Avx), None];
const F16C: Widths = [Some(Feature::F16c); 2];
const FMA: Widths = [Some(Feature::Fma); 2];
const BMI1: Widths = [Some(Feature::Bmi1), None];
const BMI2: Widths = [Some(Feature::Bmi2), None];

/// A row of the first part has the opcode, its feature, any VEX form with its widths, and its
/// meaning. The second part has the VEX forms whose older ones are in SSE2, or do not exist.
macro_rules! table {
    (
        $($opcode:ident $feature:ident $([$vex:ident $widths:ident])? $kind:ident $(($meaning:expr))?;)*
        =>
        $($($only:ident)|+ $its_widths:ident $its_kind:ident $(($its_meaning:expr))?;)*
    ) => {
        /// `is_256` is the L bit of a VEX form.
        pub fn find(opcode: Opcode, is_256: Option<bool>) -> Option<(Feature, Meaning)> {
            let Some(is_256) = is_256 else {
                return match opcode {
                    $(Opcode::$opcode => Some((Feature::$feature, Meaning::$kind $(($meaning))?)),)*
                    _ => None,
                };
            };
            let (widths, meaning) = match opcode {
                $($(Opcode::$vex => ($widths, find(Opcode::$opcode, None)?.1),)?)*
                $($(Opcode::$only)|+ => ($its_widths, Meaning::$its_kind $(($its_meaning))?),)*
                _ => return None,
            };
            Some((widths[usize::from(is_256)]?, meaning))
        }

        /// What the older form of a VEX opcode needs, if that is more than SSE2.
        pub fn feature_of_twin(opcode: Opcode) -> Option<Feature> {
            match opcode {
                $($(Opcode::$vex => Some(Feature::$feature),)?)*
                _ => None,
            }
        }
    };
}

table! {
    ADDSUBPS   Sse3  [VADDSUBPS AVX]     Float(|v, unit| unit.add_and_subtract(32, v));
    ADDSUBPD   Sse3  [VADDSUBPD AVX]     Float(|v, unit| unit.add_and_subtract(64, v));
    HADDPS     Sse3  [VHADDPS AVX]       Float(|v, unit| unit.pairs(addps, 32, v));
    HADDPD     Sse3  [VHADDPD AVX]       Float(|v, unit| unit.pairs(addpd, 64, v));
    HSUBPS     Sse3  [VHSUBPS AVX]       Float(|v, unit| unit.pairs(subps, 32, v));
    HSUBPD     Sse3  [VHSUBPD AVX]       Float(|v, unit| unit.pairs(subpd, 64, v));
    MOVDDUP    Sse3  [VMOVDDUP AVX]      Integer(|v| v.pick(64, |_| 0));
    MOVSLDUP   Sse3  [VMOVSLDUP AVX]     Integer(|v| v.pick(32, |i| i & !1));
    MOVSHDUP   Sse3  [VMOVSHDUP AVX]     Integer(|v| v.pick(32, |i| i | 1));
    LDDQU      Sse3  [VLDDQU AVX]        Move(|v| v.b);
    FISTTP     Sse3                      Other(general::pop_truncated);

    PABSB      Ssse3 [VPABSB BOTH]       Integer(|v| v.each(8, signed, |_, y| y.abs()));
    PABSW      Ssse3 [VPABSW BOTH]       Integer(|v| v.each(16, signed, |_, y| y.abs()));
    PABSD      Ssse3 [VPABSD BOTH]       Integer(|v| v.each(32, signed, |_, y| y.abs()));
    PSIGNB     Ssse3 [VPSIGNB BOTH]      Integer(|v| v.each(8, signed, |x, y| x * y.signum()));
    PSIGNW     Ssse3 [VPSIGNW BOTH]      Integer(|v| v.each(16, signed, |x, y| x * y.signum()));
    PSIGND     Ssse3 [VPSIGND BOTH]      Integer(|v| v.each(32, signed, |x, y| x * y.signum()));
    PHADDW     Ssse3 [VPHADDW BOTH]      Integer(|v| v.pairs(16, |x, y| x + y));
    PHADDD     Ssse3 [VPHADDD BOTH]      Integer(|v| v.pairs(32, |x, y| x + y));
    PHADDSW    Ssse3 [VPHADDSW BOTH]     Integer(|v| v.pairs(16, |x, y| saturate(x + y, 16)));
    PHSUBW     Ssse3 [VPHSUBW BOTH]      Integer(|v| v.pairs(16, |x, y| x - y));
    PHSUBD     Ssse3 [VPHSUBD BOTH]      Integer(|v| v.pairs(32, |x, y| x - y));
    PHSUBSW    Ssse3 [VPHSUBSW BOTH]     Integer(|v| v.pairs(16, |x, y| saturate(x - y, 16)));
    PMULHRSW   Ssse3 [VPMULHRSW BOTH]    Integer(|v| v.each(16, signed, |x, y| (x * y + 0x4000) >> 15));
    PMADDUBSW  Ssse3 [VPMADDUBSW BOTH]   Integer(|v| v.multiply_add_bytes());
    PSHUFB     Ssse3 [VPSHUFB BOTH]      Integer(|v| v.shuffle());
    PALIGNR    Ssse3 [VPALIGNR BOTH]     Integer(|v| v.align());

    PBLENDW    Sse41 [VPBLENDW BOTH]     Integer(|v| v.blend(16));
    BLENDPS    Sse41 [VBLENDPS AVX]      Integer(|v| v.blend(32));
    BLENDPD    Sse41 [VBLENDPD AVX]      Integer(|v| v.blend(64));
    PBLENDVB   Sse41 [VPBLENDVB BOTH]    Integer(|v| v.blend_by_sign(8));
    BLENDVPS   Sse41 [VBLENDVPS AVX]     Integer(|v| v.blend_by_sign(32));
    BLENDVPD   Sse41 [VBLENDVPD AVX]     Integer(|v| v.blend_by_sign(64));
    PMINSB     Sse41 [VPMINSB BOTH]      Integer(|v| v.each(8, signed, i128::min));
    PMINSD     Sse41 [VPMINSD BOTH]      Integer(|v| v.each(32, signed, i128::min));
    PMINUW     Sse41 [VPMINUW BOTH]      Integer(|v| v.each(16, unsigned, i128::min));
    PMINUD     Sse41 [VPMINUD BOTH]      Integer(|v| v.each(32, unsigned, i128::min));
    PMAXSB     Sse41 [VPMAXSB BOTH]      Integer(|v| v.each(8, signed, i128::max));
    PMAXSD     Sse41 [VPMAXSD BOTH]      Integer(|v| v.each(32, signed, i128::max));
    PMAXUW     Sse41 [VPMAXUW BOTH]      Integer(|v| v.each(16, unsigned, i128::max));
    PMAXUD     Sse41 [VPMAXUD BOTH]      Integer(|v| v.each(32, unsigned, i128::max));
    PMULLD     Sse41 [VPMULLD BOTH]      Integer(|v| v.each(32, signed, |x, y| x * y));
    PMULDQ     Sse41 [VPMULDQ BOTH]      Integer(|v| v.multiply_even(signed));
    PCMPEQQ    Sse41 [VPCMPEQQ BOTH]     Integer(|v| v.each(64, signed, |x, y| -i128::from(x == y)));
    PACKUSDW   Sse41 [VPACKUSDW BOTH]    Integer(|v| v.pack(16, saturate_unsigned));
    PMOVSXBW   Sse41 [VPMOVSXBW BOTH]    Integer(|v| v.extend(signed, 8, 16));
    PMOVSXBD   Sse41 [VPMOVSXBD BOTH]    Integer(|v| v.extend(signed, 8, 32));
    PMOVSXBQ   Sse41 [VPMOVSXBQ BOTH]    Integer(|v| v.extend(signed, 8, 64));
    PMOVSXWD   Sse41 [VPMOVSXWD BOTH]    Integer(|v| v.extend(signed, 16, 32));
    PMOVSXWQ   Sse41 [VPMOVSXWQ BOTH]    Integer(|v| v.extend(signed, 16, 64));
    PMOVSXDQ   Sse41 [VPMOVSXDQ BOTH]    Integer(|v| v.extend(signed, 32, 64));
    PMOVZXBW   Sse41 [VPMOVZXBW BOTH]    Integer(|v| v.extend(unsigned, 8, 16));
    PMOVZXBD   Sse41 [VPMOVZXBD BOTH]    Integer(|v| v.extend(unsigned, 8, 32));
    PMOVZXBQ   Sse41 [VPMOVZXBQ BOTH]    Integer(|v| v.extend(unsigned, 8, 64));
    PMOVZXWD   Sse41 [VPMOVZXWD BOTH]    Integer(|v| v.extend(unsigned, 16, 32));
    PMOVZXWQ   Sse41 [VPMOVZXWQ BOTH]    Integer(|v| v.extend(unsigned, 16, 64));
    PMOVZXDQ   Sse41 [VPMOVZXDQ BOTH]    Integer(|v| v.extend(unsigned, 32, 64));
    MOVNTDQA   Sse41 [VMOVNTDQA BOTH]    Aligned;
    MPSADBW    Sse41 [VMPSADBW BOTH]     Integer(|v| v.sums_of_differences());
    PHMINPOSUW Sse41 [VPHMINPOSUW SHORT] Integer(|v| v.least_and_its_position());
    DPPS       Sse41 [VDPPS AVX]         Float(|v, unit| unit.dot(32, v));
    DPPD       Sse41 [VDPPD SHORT]       Float(|v, unit| unit.dot(64, v));
    ROUNDPS    Sse41 [VROUNDPS AVX]      Float(|v, unit| unit.round(32, 4, v));
    ROUNDPD    Sse41 [VROUNDPD AVX]      Float(|v, unit| unit.round(64, 2, v));
    ROUNDSS    Sse41 [VROUNDSS AVX]      Float(|v, unit| unit.round(32, 1, v));
    ROUNDSD    Sse41 [VROUNDSD AVX]      Float(|v, unit| unit.round(64, 1, v));
    PEXTRB     Sse41 [VPEXTRB SHORT]     Other(|on| general::extract(on, 8));
    PEXTRW     Sse41 [VPEXTRW SHORT]     Other(|on| general::extract(on, 16));
    PEXTRD     Sse41 [VPEXTRD SHORT]     Other(|on| general::extract(on, 32));
    PEXTRQ     Sse41 [VPEXTRQ SHORT]     Other(|on| general::extract(on, 64));
    EXTRACTPS  Sse41 [VEXTRACTPS SHORT]  Other(|on| general::extract(on, 32));
    PINSRB     Sse41 [VPINSRB SHORT]     Other(|on| general::insert(on, 8));
    PINSRD     Sse41 [VPINSRD SHORT]     Other(|on| general::insert(on, 32));
    PINSRQ     Sse41 [VPINSRQ SHORT]     Other(|on| general::insert(on, 64));
    INSERTPS   Sse41 [VINSERTPS SHORT]   Other(general::insert_and_clear);
    PTEST      Sse41 [VPTEST AVX]        Other(|on| general::test(on, u128::MAX));

    PCMPGTQ    Sse42 [VPCMPGTQ BOTH]     Integer(|v| v.each(64, signed, |x, y| -i128::from(x > y)));
    PCMPESTRI  Sse42 [VPCMPESTRI SHORT]  Other(|on| strings::compare(on, Lengths::Given, Answer::Index));
    PCMPESTRM  Sse42 [VPCMPESTRM SHORT]  Other(|on| strings::compare(on, Lengths::Given, Answer::Mask));
    PCMPISTRI  Sse42 [VPCMPISTRI SHORT]  Other(|on| strings::compare(on, Lengths::ToNul, Answer::Index));
    PCMPISTRM  Sse42 [VPCMPISTRM SHORT]  Other(|on| strings::compare(on, Lengths::ToNul, Answer::Mask));
    CRC32      Sse42                     Other(general::crc32);

    POPCNT     Popcnt                    Other(general::count_ones);
    LZCNT      Lzcnt                     Other(|on| general::count_zeros(on, |x, bits| x.leading_zeros() + bits - 128));
    TZCNT      Bmi1                      Other(|on| general::count_zeros(on, |x, bits| x.trailing_zeros().min(bits)));
    LAHF       Lahf                      Other(general::load_flags);
    SAHF       Lahf                      Other(general::store_flags);
    MOVBE      Movbe                     Other(general::move_swapped);
    ADCX       Adx                       Other(|on| bits::add_with(on, CARRY));
    ADOX       Adx                       Other(|on| bits::add_with(on, OVERFLOW));

    AESENC     Aes   [VAESENC SHORT]     Integer(|v| aes::mix(aes::shift_and_substitute(v.a, false), false) ^ v.b);
    AESDEC     Aes   [VAESDEC SHORT]     Integer(|v| aes::mix(aes::shift_and_substitute(v.a, true), true) ^ v.b);
    AESENCLAST Aes   [VAESENCLAST SHORT] Integer(|v| aes::shift_and_substitute(v.a, false) ^ v.b);
    AESDECLAST Aes   [VAESDECLAST SHORT] Integer(|v| aes::shift_and_substitute(v.a, true) ^ v.b);
    AESIMC     Aes   [VAESIMC SHORT]     Integer(|v| aes::mix(v.b, true));
    AESKEYGENASSIST Aes   [VAESKEYGENASSIST SHORT] Integer(|v| v.assist_key_schedule());
    PCLMULQDQ  Pclmulqdq[VPCLMULQDQ SHORT]  Integer(|v| v.carryless_product());

    =>

    VMOVUPS | VMOVUPD | VMOVDQU AVX    Integer(|v| v.b);
    VMOVAPS | VMOVAPD | VMOVDQA AVX    Aligned;
    VMOVNTPS | VMOVNTPD | VMOVNTDQ AVX    Aligned;
    VMOVSS                   AVX    Integer(|v| v.move_first(32));
    VMOVSD                   AVX    Integer(|v| v.move_first(64));
    VMOVD                    SHORT  Integer(|v| v.move_first(32));
    VMOVQ | VMOVLPS | VMOVLPD SHORT  Integer(|v| v.move_first(64));
    VMOVHPS | VMOVHPD | VMOVLHPS SHORT  Integer(|v| v.move_high());
    VMOVHLPS                 SHORT  Integer(|v| replace(v.a, 64, 0, v.b >> 64));
    VMOVMSKPS                AVX    Integer(|v| v.signs(32));
    VMOVMSKPD                AVX    Integer(|v| v.signs(64));
    VPMOVMSKB                BOTH   Integer(|v| v.signs(8));
    VPINSRW                  SHORT  Other(|on| general::insert(on, 16));
    VZEROUPPER               AVX    Other(|on| general::clear_vectors(on, false));
    VZEROALL                 AVX    Other(|on| general::clear_vectors(on, true));
    VLDMXCSR                 SHORT  Other(general::load_mxcsr);
    VSTMXCSR                 SHORT  Other(|on| on.write(on.state.fx.mxcsr.into()));

    VMASKMOVDQU              SHORT  Other(|on| masked::transfer(on, 8));
    VMASKMOVPS               AVX    Other(|on| masked::transfer(on, 32));
    VMASKMOVPD               AVX    Other(|on| masked::transfer(on, 64));
    VPMASKMOVD               AVX2   Other(|on| masked::transfer(on, 32));
    VPMASKMOVQ               AVX2   Other(|on| masked::transfer(on, 64));
    VGATHERDPS | VPGATHERDD  AVX2   Gather([32, 32]);
    VGATHERDPD | VPGATHERDQ  AVX2   Gather([32, 64]);
    VGATHERQPS | VPGATHERQD  AVX2   Gather([64, 32]);
    VGATHERQPD | VPGATHERQQ  AVX2   Gather([64, 64]);

    VBROADCASTSS             AVX    Integer(|v| v.pick_across(32, |_| 0));
    VBROADCASTSD             AVX    Integer(|v| v.pick_across(64, |_| 0));
    VPBROADCASTB             AVX2   Integer(|v| v.pick_across(8, |_| 0));
    VPBROADCASTW             AVX2   Integer(|v| v.pick_across(16, |_| 0));
    VPBROADCASTD             AVX2   Integer(|v| v.pick_across(32, |_| 0));
    VPBROADCASTQ             AVX2   Integer(|v| v.pick_across(64, |_| 0));
    VBROADCASTF128           AVX    Integer(|v| v.whole[1][0]);
    VEXTRACTF128             AVX    Integer(|v| v.whole[1][v.immediate as usize & 1]);
    VINSERTF128              AVX    Integer(|v| if v.half == v.immediate & 1 { v.whole[1][0] } else { v.a });
    VPERM2F128               AVX    Integer(|v| v.permute_halves());
    VBROADCASTI128           AVX2   Integer(|v| v.whole[1][0]);
    VEXTRACTI128             AVX2   Integer(|v| v.whole[1][v.immediate as usize & 1]);
    VINSERTI128              AVX2   Integer(|v| if v.half == v.immediate & 1 { v.whole[1][0] } else { v.a });
    VPERM2I128               AVX2   Integer(|v| v.permute_halves());
    VPERMD | VPERMPS         AVX2   Integer(|v| v.pick_across(32, |i| unsigned(v.a, 32, i) as u32));
    VPERMQ | VPERMPD         AVX2   Integer(|v| v.pick_across(64, |i| v.choice(32, 2 * v.half + i)));
    VPERMILPS                AVX    Integer(|v| v.permute(32));
    VPERMILPD                AVX    Integer(|v| v.permute(64));
    VPSHUFD                  BOTH   Integer(|v| v.permute(32));
    VPSHUFLW                 BOTH   Integer(|v| v.choose_words(0));
    VPSHUFHW                 BOTH   Integer(|v| v.choose_words(1));
    VSHUFPS                  AVX    Integer(|v| v.choose_from_both(32));
    VSHUFPD                  AVX    Integer(|v| v.choose_from_both(64));
    VPBLENDD                 AVX2   Integer(|v| v.blend(32));
    VUNPCKLPS                AVX    Integer(|v| v.interleave(32, 0));
    VUNPCKLPD                AVX    Integer(|v| v.interleave(64, 0));
    VPUNPCKLBW               BOTH   Integer(|v| v.interleave(8, 0));
    VPUNPCKLWD               BOTH   Integer(|v| v.interleave(16, 0));
    VPUNPCKLDQ               BOTH   Integer(|v| v.interleave(32, 0));
    VPUNPCKLQDQ              BOTH   Integer(|v| v.interleave(64, 0));
    VUNPCKHPS                AVX    Integer(|v| v.interleave(32, 1));
    VUNPCKHPD                AVX    Integer(|v| v.interleave(64, 1));
    VPUNPCKHBW               BOTH   Integer(|v| v.interleave(8, 1));
    VPUNPCKHWD               BOTH   Integer(|v| v.interleave(16, 1));
    VPUNPCKHDQ               BOTH   Integer(|v| v.interleave(32, 1));
    VPUNPCKHQDQ              BOTH   Integer(|v| v.interleave(64, 1));
    VPACKSSWB                BOTH   Integer(|v| v.pack(8, saturate));
    VPACKSSDW                BOTH   Integer(|v| v.pack(16, saturate));
    VPACKUSWB                BOTH   Integer(|v| v.pack(8, saturate_unsigned));

    VANDPS | VANDPD          AVX    Integer(|v| v.a & v.b);
    VPAND                    BOTH   Integer(|v| v.a & v.b);
    VANDNPS | VANDNPD        AVX    Integer(|v| !v.a & v.b);
    VPANDN                   BOTH   Integer(|v| !v.a & v.b);
    VORPS | VORPD            AVX    Integer(|v| v.a | v.b);
    VPOR                     BOTH   Integer(|v| v.a | v.b);
    VXORPS | VXORPD          AVX    Integer(|v| v.a ^ v.b);
    VPXOR                    BOTH   Integer(|v| v.a ^ v.b);
    VTESTPS                  AVX    Other(|on| general::test(on, build(128, 32, |_| 1 << 31)));
    VTESTPD                  AVX    Other(|on| general::test(on, build(128, 64, |_| 1 << 63)));
    VPADDB                   BOTH   Integer(|v| v.each(8, signed, |x, y| x + y));
    VPADDW                   BOTH   Integer(|v| v.each(16, signed, |x, y| x + y));
    VPADDD                   BOTH   Integer(|v| v.each(32, signed, |x, y| x + y));
    VPADDQ                   BOTH   Integer(|v| v.each(64, signed, |x, y| x + y));
    VPADDSB                  BOTH   Integer(|v| v.each(8, signed, |x, y| saturate(x + y, 8)));
    VPADDSW                  BOTH   Integer(|v| v.each(16, signed, |x, y| saturate(x + y, 16)));
    VPADDUSB                 BOTH   Integer(|v| v.each(8, unsigned, |x, y| saturate_unsigned(x + y, 8)));
    VPADDUSW                 BOTH   Integer(|v| v.each(16, unsigned, |x, y| saturate_unsigned(x + y, 16)));
    VPSUBB                   BOTH   Integer(|v| v.each(8, signed, |x, y| x - y));
    VPSUBW                   BOTH   Integer(|v| v.each(16, signed, |x, y| x - y));
    VPSUBD                   BOTH   Integer(|v| v.each(32, signed, |x, y| x - y));
    VPSUBQ                   BOTH   Integer(|v| v.each(64, signed, |x, y| x - y));
    VPSUBSB                  BOTH   Integer(|v| v.each(8, signed, |x, y| saturate(x - y, 8)));
    VPSUBSW                  BOTH   Integer(|v| v.each(16, signed, |x, y| saturate(x - y, 16)));
    VPSUBUSB                 BOTH   Integer(|v| v.each(8, unsigned, |x, y| saturate_unsigned(x - y, 8)));
    VPSUBUSW                 BOTH   Integer(|v| v.each(16, unsigned, |x, y| saturate_unsigned(x - y, 16)));
    VPCMPEQB                 BOTH   Integer(|v| v.each(8, signed, |x, y| -i128::from(x == y)));
    VPCMPEQW                 BOTH   Integer(|v| v.each(16, signed, |x, y| -i128::from(x == y)));
    VPCMPEQD                 BOTH   Integer(|v| v.each(32, signed, |x, y| -i128::from(x == y)));
    VPCMPGTB                 BOTH   Integer(|v| v.each(8, signed, |x, y| -i128::from(x > y)));
    VPCMPGTW                 BOTH   Integer(|v| v.each(16, signed, |x, y| -i128::from(x > y)));
    VPCMPGTD                 BOTH   Integer(|v| v.each(32, signed, |x, y| -i128::from(x > y)));
    VPMINUB                  BOTH   Integer(|v| v.each(8, unsigned, i128::min));
    VPMINSW                  BOTH   Integer(|v| v.each(16, signed, i128::min));
    VPMAXUB                  BOTH   Integer(|v| v.each(8, unsigned, i128::max));
    VPMAXSW                  BOTH   Integer(|v| v.each(16, signed, i128::max));
    VPAVGB                   BOTH   Integer(|v| v.each(8, unsigned, |x, y| (x + y + 1) / 2));
    VPAVGW                   BOTH   Integer(|v| v.each(16, unsigned, |x, y| (x + y + 1) / 2));
    VPMULLW                  BOTH   Integer(|v| v.each(16, signed, |x, y| x * y));
    VPMULHW                  BOTH   Integer(|v| v.each(16, signed, |x, y| (x * y) >> 16));
    VPMULHUW                 BOTH   Integer(|v| v.each(16, unsigned, |x, y| (x * y) >> 16));
    VPMULUDQ                 BOTH   Integer(|v| v.multiply_even(unsigned));
    VPMADDWD                 BOTH   Integer(|v| v.multiply_add_words());
    VPSADBW                  BOTH   Integer(|v| v.sum_of_differences());
    VPSLLW                   BOTH   Integer(|v| v.shift(16, unsigned, left));
    VPSLLD                   BOTH   Integer(|v| v.shift(32, unsigned, left));
    VPSLLQ                   BOTH   Integer(|v| v.shift(64, unsigned, left));
    VPSLLVD                  AVX2   Integer(|v| v.shift_each(32, unsigned, left));
    VPSLLVQ                  AVX2   Integer(|v| v.shift_each(64, unsigned, left));
    VPSRLW                   BOTH   Integer(|v| v.shift(16, unsigned, right));
    VPSRLD                   BOTH   Integer(|v| v.shift(32, unsigned, right));
    VPSRLQ                   BOTH   Integer(|v| v.shift(64, unsigned, right));
    VPSRLVD                  AVX2   Integer(|v| v.shift_each(32, unsigned, right));
    VPSRLVQ                  AVX2   Integer(|v| v.shift_each(64, unsigned, right));
    VPSRAW                   BOTH   Integer(|v| v.shift(16, signed, right));
    VPSRAD                   BOTH   Integer(|v| v.shift(32, signed, right));
    VPSRAVD                  AVX2   Integer(|v| v.shift_each(32, signed, right));
    VPSLLDQ                  BOTH   Integer(|v| v.shift_bytes(u128::checked_shl));
    VPSRLDQ                  BOTH   Integer(|v| v.shift_bytes(u128::checked_shr));

    VADDPS AVX Plain(addps); VADDPD AVX Plain(addpd);
    VADDSS AVX Plain(addss); VADDSD AVX Plain(addsd);
    VSUBPS AVX Plain(subps); VSUBPD AVX Plain(subpd);
    VSUBSS AVX Plain(subss); VSUBSD AVX Plain(subsd);
    VMULPS AVX Plain(mulps); VMULPD AVX Plain(mulpd);
    VMULSS AVX Plain(mulss); VMULSD AVX Plain(mulsd);
    VDIVPS AVX Plain(divps); VDIVPD AVX Plain(divpd);
    VDIVSS AVX Plain(divss); VDIVSD AVX Plain(divsd);
    VMINPS AVX Plain(minps); VMINPD AVX Plain(minpd);
    VMINSS AVX Plain(minss); VMINSD AVX Plain(minsd);
    VMAXPS AVX Plain(maxps); VMAXPD AVX Plain(maxpd);
    VMAXSS AVX Plain(maxss); VMAXSD AVX Plain(maxsd);
    VSQRTPS AVX Plain(sqrtps); VSQRTPD AVX Plain(sqrtpd);
    VSQRTSS AVX Plain(sqrtss); VSQRTSD AVX Plain(sqrtsd);
    VRCPPS                   AVX    Plain(rcpps);
    VRCPSS                   AVX    Plain(rcpss);
    VRSQRTPS                 AVX    Plain(rsqrtps);
    VRSQRTSS                 AVX    Plain(rsqrtss);
    VCVTDQ2PS                AVX    Plain(cvtdq2ps);
    VCVTPS2DQ                AVX    Plain(cvtps2dq);
    VCVTTPS2DQ               AVX    Plain(cvttps2dq);
    VCVTSS2SD                AVX    Plain(cvtss2sd);
    VCVTSD2SS                AVX    Plain(cvtsd2ss);
    VCVTDQ2PD                AVX    Float(|v, unit| unit.widen(cvtdq2pd, v));
    VCVTPS2PD                AVX    Float(|v, unit| unit.widen(cvtps2pd, v));
    VCVTPD2DQ                AVX    Float(|v, unit| unit.narrow(cvtpd2dq, v));
    VCVTTPD2DQ               AVX    Float(|v, unit| unit.narrow(cvttpd2dq, v));
    VCVTPD2PS                AVX    Float(|v, unit| unit.narrow(cvtpd2ps, v));
    VCVTSI2SS                AVX    Float(|v, unit| unit.convert([cvtsi2ss32, cvtsi2ss64], v.source_bits, v));
    VCVTSI2SD                AVX    Float(|v, unit| unit.convert([cvtsi2sd32, cvtsi2sd64], v.source_bits, v));
    VCVTSS2SI                AVX    Float(|v, unit| unit.convert([cvtss2si32, cvtss2si64], v.width, v));
    VCVTSD2SI                AVX    Float(|v, unit| unit.convert([cvtsd2si32, cvtsd2si64], v.width, v));
    VCVTTSS2SI               AVX    Float(|v, unit| unit.convert([cvttss2si32, cvttss2si64], v.width, v));
    VCVTTSD2SI               AVX    Float(|v, unit| unit.convert([cvttsd2si32, cvttsd2si64], v.width, v));
    VCMPPS                   AVX    Float(|v, unit| unit.compare(32, 128, v));
    VCMPPD                   AVX    Float(|v, unit| unit.compare(64, 128, v));
    VCMPSS                   AVX    Float(|v, unit| unit.compare(32, 32, v));
    VCMPSD                   AVX    Float(|v, unit| unit.compare(64, 64, v));
    VCOMISS                  AVX    Other(|on| general::compare(on, 32, true));
    VCOMISD                  AVX    Other(|on| general::compare(on, 64, true));
    VUCOMISS                 AVX    Other(|on| general::compare(on, 32, false));
    VUCOMISD                 AVX    Other(|on| general::compare(on, 64, false));

    VCVTPH2PS                F16C   Float(|v, unit| unit.widen_halves(v));
    VCVTPS2PH                F16C   Float(|v, unit| unit.round_to_halves(v));
    VFMADD132PS | VFMADD132PD | VFMADD132SS | VFMADD132SD | VFMADD213PS | VFMADD213PD
    | VFMADD213SS | VFMADD213SD | VFMADD231PS | VFMADD231PD | VFMADD231SS | VFMADD231SD
    | VFMSUB132PS | VFMSUB132PD | VFMSUB132SS | VFMSUB132SD | VFMSUB213PS | VFMSUB213PD
    | VFMSUB213SS | VFMSUB213SD | VFMSUB231PS | VFMSUB231PD | VFMSUB231SS | VFMSUB231SD
    | VFNMADD132PS | VFNMADD132PD | VFNMADD132SS | VFNMADD132SD | VFNMADD213PS | VFNMADD213PD
    | VFNMADD213SS | VFNMADD213SD | VFNMADD231PS | VFNMADD231PD | VFNMADD231SS | VFNMADD231SD
    | VFNMSUB132PS | VFNMSUB132PD | VFNMSUB132SS | VFNMSUB132SD | VFNMSUB213PS | VFNMSUB213PD
    | VFNMSUB213SS | VFNMSUB213SD | VFNMSUB231PS | VFNMSUB231PD | VFNMSUB231SS | VFNMSUB231SD
    | VFMADDSUB132PS | VFMADDSUB132PD | VFMADDSUB213PS | VFMADDSUB213PD | VFMADDSUB231PS | VFMADDSUB231PD
    | VFMSUBADD132PS | VFMSUBADD132PD | VFMSUBADD213PS | VFMSUBADD213PD | VFMSUBADD231PS | VFMSUBADD231PD
                             FMA    Float(|v, unit| unit.multiply_add(v));

    ANDN                     BMI1   Other(|on| bits::with_flags(on, |x, y, _| (!x & y, false)));
    BEXTR                    BMI1   Other(|on| bits::with_flags(on, bits::field));
    BLSI                     BMI1   Other(|on| bits::with_flags(on, |_, x, _| (x & x.wrapping_neg(), x != 0)));
    BLSMSK                   BMI1   Other(|on| bits::with_flags(on, |_, x, _| (x ^ x.wrapping_sub(1), x == 0)));
    BLSR                     BMI1   Other(|on| bits::with_flags(on, |_, x, _| (x & x.wrapping_sub(1), x == 0)));
    BZHI                     BMI2   Other(|on| bits::with_flags(on, |x, y, size| (bits::below(x, y), y & 0xff >= size.into())));
    SHLX                     BMI2   Other(|on| bits::without_flags(on, |x, y, size| x << (y as u32 % size)));
    SHRX                     BMI2   Other(|on| bits::without_flags(on, |x, y, size| x >> (y as u32 % size)));
    SARX                     BMI2   Other(|on| bits::without_flags(on, |x, y, size| (signed(x, size, 0) >> (y as u32 % size)) as u128));
    PDEP                     BMI2   Other(|on| bits::without_flags(on, bits::deposit));
    PEXT                     BMI2   Other(|on| bits::without_flags(on, bits::extract));
    RORX                     BMI2   Other(bits::rotate);
    MULX                     BMI2   Other(bits::multiply);
}
