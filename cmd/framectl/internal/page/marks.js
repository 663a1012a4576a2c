/* exported withMarks */
const wordsOf = (text) => text.match(/[\p{L}\p{N}_]+(?:[.:-]\p{N}+)*|[^]/gu) ?? [];

// Pairs the places of items that both lists have equally often, and keeps the most pairs that are in order.
function matches(before, after) {
  const placesIn = (items) => Map.groupBy(items.keys(), (at) => items[at]);
  const [old, now] = [placesIn(before), placesIn(after)];
  const shared = [...now.keys()].filter((item) => old.get(item)?.length === now.get(item).length);
  const single = shared.filter((item) => now.get(item).length === 1);
  const pairs = (single.length ? single : shared).flatMap((item) => now.get(item).map((to, nth) => ({ from: old.get(item)[nth], to })));
  const ends = []; // the last pair of the best chain of each length
  for (const pair of pairs.sort((a, b) => a.to - b.to)) {
    let low = 0;
    for (let step = 1 << 24; step; step >>= 1) if (ends[low + step - 1]?.from < pair.from) low += step;
    ends[low] = { ...pair, previous: ends[low - 1] };
  }
  const chain = [];
  for (let pair = ends.at(-1); pair; pair = pair.previous) chain.push(pair);
  return chain.reverse();
}

// Goes through after in order. It calls same with what before has too, and differs with the two sides of each change.
function compare(before, after, same, differs) {
  const most = Math.min(before.length, after.length);
  let [head, tail, from, to] = [0, 0, 0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [old, now] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  same(after.slice(0, head).join(""));
  for (const pair of old.length && now.length ? matches(old, now) : []) {
    compare(old.slice(from, pair.from), now.slice(to, pair.to), same, differs);
    same(now[pair.to]);
    [from, to] = [pair.from + 1, pair.to + 1];
  }
  if (to) compare(old.slice(from), now.slice(to), same, differs);
  else if (old.length + now.length) differs(old.join(""), now.join(""));
  same(after.slice(after.length - tail).join(""));
}

// Returns a text with a mark on each run of new words, and an empty mark where words only left. A change that the
// frame has no word of, such as the count in a heading, is not marked.
function withMarks(before, text, frame) {
  const said = new Set(wordsOf(`${frame} ${frame.replace(/\\./g, " ")}`));
  const content = document.createDocumentFragment();
  let plain = "";
  const same = (part) => (plain += part);
  const mark = (_, part) => {
    const words = wordsOf(part).filter((word) => /[\p{L}\p{N}]/u.test(word));
    if (words.length && !words.some((word) => said.has(word))) return same(part);
    content.append(plain, Object.assign(document.createElement("mark"), { textContent: part }));
    plain = "";
  };
  compare(before.split(/^/m), text.split(/^/m), same, (old, now) => compare(wordsOf(old), wordsOf(now), same, mark));
  content.append(plain);
  return content;
}
