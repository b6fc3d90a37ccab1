/* Reads the rows of numbers that letters.h wrote. */
/* exported readLetters */

const LETTERS = 26, CAPITAL_A = 65, SMALL_A = 97;

/* @Numbers is the kind of typed array to return. */
function readLetters(text, Numbers = Uint32Array) {
  const codes = new TextEncoder().encode(text), numbers = new Numbers(codes.length);
  let count = 0;
  for (let at = 0, number = 0, weight = 1; at < codes.length; at++) {
    if (codes[at] < SMALL_A) {
      number += weight * (codes[at] - CAPITAL_A);
      weight *= LETTERS;
    } else {
      numbers[count++] = number + weight * (codes[at] - SMALL_A);
      number = 0;
      weight = 1;
    }
  }
  return numbers.slice(0, count);
}
