// Parses the text of a number field. It mirrors the number syntax of a net file, and tests compare the two.

const DECIMAL = String.raw`(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
const NUMBER = new RegExp(String.raw`^([-+]?)\s*(${DECIMAL})(?:\s*/\s*(${DECIMAL}))?$`, "i");
const FULLWIDTH_OFFSET = 0xfee0;

// Returns `{ value }` with the number as text, which keeps a large integer exact, or `{ suggestion }` if `text` is invalid.
function parseNumber(text) {
  const ascii = text
    .replace(/[！-～]/g, (character) => String.fromCharCode(character.charCodeAt(0) - FULLWIDTH_OFFSET))
    .replace(/[−–‐‑]/g, "-")
    .trim();
  const [matched, sign, numerator, denominator] = NUMBER.exec(ascii) ?? [];
  if (!matched) return { suggestion: ascii.includes(",") ? "Write decimals with a point, and no commas." : "" };
  if (numerator.length > net.maxDigits) return { suggestion: `A number has at most ${net.maxDigits} digits.` };
  if (!denominator && /^\d+(\.0*)?$/.test(numerator)) return { value: String(BigInt(sign + numerator.split(".")[0])) };
  if (Number(denominator) === 0) return { suggestion: "The denominator is 0." };
  const value = Number(sign + numerator) / Number(denominator ?? 1);
  const underflows = value === 0 && /^[^e]*[1-9]/i.test(numerator);
  return Number.isFinite(value) && !underflows
    ? { value: String(value) }
    : { suggestion: "The number is out of range." };
}
