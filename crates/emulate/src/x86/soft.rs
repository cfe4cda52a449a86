//! Arithmetic that SSE2 cannot do with a single rounding: fused multiply-add, and half precision.
//! It follows IEEE 754 with x86's choices, under which a result is tiny if it is so after rounding.

// MXCSR's flags. Each is masked by the bit that is `MASKS` higher.
pub const INVALID: u32 = 1;
pub const DENORMAL: u32 = 1 << 1;
pub const OVERFLOW: u32 = 1 << 3;
pub const UNDERFLOW: u32 = 1 << 4;
pub const INEXACT: u32 = 1 << 5;
pub const MASKS: u32 = 7;
pub const DENORMALS_ARE_ZERO: u32 = 1 << 6;
pub const ROUNDING: u32 = 13;
pub const FLUSH_TO_ZERO: u32 = 1 << 15;

// The ways of rounding.
const NEAREST: u32 = 0;
const DOWN: u32 = 1;
const UP: u32 = 2;

#[derive(Clone, Copy)]
pub struct Format {
    bits: u32,
    fraction: u32,
}

impl Format {
    pub fn of(bits: u32) -> Self {
        Self { bits, fraction: [10, 23, 52][bits.ilog2() as usize - 4] }
    }

    fn sign(self, is_negative: bool) -> u64 {
        u64::from(is_negative) << (self.bits - 1)
    }

    fn infinity(self) -> u64 {
        self.sign(true) - (1 << self.fraction)
    }

    fn quiet(self) -> u64 {
        1 << (self.fraction - 1)
    }

    /// That of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.bits - self.fraction - 2))
    }

    fn size(self, x: u64) -> u64 {
        x & !self.sign(true)
    }

    fn is_negative(self, x: u64) -> bool {
        x & self.sign(true) != 0
    }

    fn is_nan(self, x: u64) -> bool {
        self.size(x) > self.infinity()
    }

    fn is_denormal(self, x: u64) -> bool {
        (1..1 << self.fraction).contains(&self.size(x))
    }

    /// For a finite number.
    fn exact(self, x: u64) -> Exact {
        let (biased, one) = ((self.size(x) >> self.fraction) as i32, 1 << self.fraction);
        Exact {
            is_negative: self.is_negative(x),
            significand: (x % one + if biased > 0 { one } else { 0 }).into(),
            exponent: self.least_exponent() + (biased - 1).max(0) - self.fraction as i32,
        }
    }
}

/// The significand times two to the exponent. If it has lost bits, its last one is set.
#[derive(Clone, Copy)]
struct Exact {
    is_negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    /// The exponent of its leading bit. It is not zero.
    fn top(self) -> i32 {
        self.exponent + self.significand.ilog2() as i32
    }

    /// The significand that it has with another exponent.
    fn in_units_of(self, exponent: i32) -> u128 {
        match exponent - self.exponent {
            shift @ ..=0 => self.significand << -shift,
            shift => {
                let shift = shift.min(127);
                self.significand >> shift
                    | u128::from(self.significand.trailing_zeros() < shift as u32)
            }
        }
    }

    /// Bits are lost only from a term so much the smaller that nothing cancels.
    fn plus(self, other: Self, rounding: u32) -> Self {
        let is_negative = self.is_negative == other.is_negative && self.is_negative
            || self.is_negative != other.is_negative && rounding == DOWN;
        let zero = Self { is_negative, significand: 0, exponent: 0 };
        match (self.significand, other.significand) {
            (0, 0) => return zero,
            (_, 0) => return self,
            (0, _) => return other,
            _ => {}
        }
        let exponent = self.top().max(other.top()) - 124;
        let signed =
            |term: Self| term.in_units_of(exponent) as i128 * if term.is_negative { -1 } else { 1 };
        match signed(self) + signed(other) {
            0 => zero,
            sum => Self { is_negative: sum < 0, significand: sum.unsigned_abs(), exponent },
        }
    }
}

/// MXCSR's settings, and the exceptions that have arisen under them.
pub struct Soft {
    pub mxcsr: u32,
    pub raised: u32,
}

impl Soft {
    fn rounding(&self) -> u32 {
        self.mxcsr >> ROUNDING & 3
    }

    /// Whether the rounding is directed, and away from zero for this sign.
    fn rounds_outwards(&self, is_negative: bool) -> bool {
        self.rounding() == if is_negative { DOWN } else { UP }
    }

    /// The nearest whole number of units, and whether that is inexact.
    fn whole(&self, x: Exact, unit: i32) -> (u128, bool) {
        let quarters = x.in_units_of(unit - 2);
        let (whole, rest) = (quarters / 4, quarters % 4);
        let away = match self.rounding() {
            NEAREST => rest > 2 || rest == 2 && whole % 2 == 1,
            _ => rest > 0 && self.rounds_outwards(x.is_negative),
        };
        (whole + u128::from(away), rest > 0)
    }

    fn round(&mut self, format: Format, x: Exact) -> u64 {
        let (sign, least, fraction) =
            (format.sign(x.is_negative), format.least_exponent(), format.fraction);
        if x.significand == 0 {
            return sign;
        }
        let carry = self.whole(x, x.top() - fraction as i32).0 >> (fraction + 1);
        let (is_tiny, top) = (x.top() + (carry as i32) < least, x.top().max(least));
        let (whole, is_inexact) = self.whole(x, top - fraction as i32);
        // Encodings are in the order of their values, so a carry into the exponent is right.
        let size = (((top - least) as u128) << fraction) + whole;
        if size >= format.infinity().into() {
            self.raised |= OVERFLOW | INEXACT;
            let is_infinite = self.rounding() == NEAREST || self.rounds_outwards(x.is_negative);
            return sign | (format.infinity() - u64::from(!is_infinite));
        }
        if is_tiny && self.mxcsr & FLUSH_TO_ZERO != 0 {
            self.raised |= UNDERFLOW | INEXACT;
            return sign;
        }
        let underflows = is_tiny && (is_inexact || self.mxcsr & UNDERFLOW << MASKS == 0);
        self.raised |= (u32::from(underflows) * UNDERFLOW) | (u32::from(is_inexact) * INEXACT);
        sign | size as u64
    }

    fn operand(&self, format: Format, x: u64) -> u64 {
        let is_zeroed = format.is_denormal(x) && self.mxcsr & DENORMALS_ARE_ZERO != 0;
        if is_zeroed { format.sign(format.is_negative(x)) } else { x }
    }

    /// The first NaN among the operands, made quiet.
    fn first_nan(&mut self, format: Format, operands: &[u64]) -> Option<u64> {
        let mut nans = operands.iter().filter(|&&x| format.is_nan(x));
        if nans.clone().any(|x| x & format.quiet() == 0) {
            self.raised |= INVALID;
        }
        nans.next().map(|x| x | format.quiet())
    }

    /// x y + z, where the product or z or both may be negated first.
    pub fn multiply_add(&mut self, format: Format, operands: [u64; 3], negated: [bool; 2]) -> u64 {
        let operands = operands.map(|x| self.operand(format, x));
        if let Some(nan) = self.first_nan(format, &operands) {
            return nan;
        }
        let [x, y, mut z] = operands.map(|x| format.exact(x));
        let product = Exact {
            is_negative: x.is_negative ^ y.is_negative ^ negated[0],
            significand: x.significand * y.significand,
            exponent: x.exponent + y.exponent,
        };
        z.is_negative ^= negated[1];
        let is_infinite = operands.map(|x| format.size(x) == format.infinity());
        let is_unbounded = is_infinite[0] || is_infinite[1];
        let is_opposed = is_infinite[2] && product.is_negative != z.is_negative;
        if is_unbounded && (product.significand == 0 || is_opposed) {
            self.raised |= INVALID;
            return format.sign(true) | format.infinity() | format.quiet();
        }
        if operands.iter().any(|&x| format.is_denormal(x)) {
            self.raised |= DENORMAL;
        }
        match (is_unbounded, is_infinite[2]) {
            (true, _) => format.sign(product.is_negative) | format.infinity(),
            (_, true) => format.sign(z.is_negative) | format.infinity(),
            _ => self.round(format, product.plus(z, self.rounding())),
        }
    }

    pub fn convert(&mut self, [from, to]: [Format; 2], x: u64) -> u64 {
        let (x, sign) = (self.operand(from, x), to.sign(from.is_negative(x)));
        if from.size(x) >= from.infinity() {
            let payload = self.first_nan(from, &[x]).map_or(0, |nan| nan << (64 - from.fraction));
            return sign | to.infinity() | payload >> (64 - to.fraction);
        }
        if from.is_denormal(x) {
            self.raised |= DENORMAL;
        }
        self.round(to, from.exact(x))
    }
}
