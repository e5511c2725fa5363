// Builds elements. Strings become text nodes and never markup, so any name is safe to show.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `tag` may carry classes, as in 'td.number'. Children that are false, null or '' are left out. */
export function element(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const node = document.createElement(name);
  node.classList.add(...classes);
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of present(children)) node.append(child);
  return node;
}

export function assign(node, { style, ...properties }) {
  Object.assign(node.style, style);
  return Object.assign(node, properties);
}

export function link(text, action) {
  const onclick = (event) => {
    event.preventDefault();
    action();
  };
  return assign(element('a', text), { href: '#', onclick });
}

export const options = (texts) => texts.map((text, index) => new Option(text, index));

/** From [label, value] pairs, without those that have no value. */
export function facts(pairs) {
  const known = pairs.filter((pair) => pair?.[1]);
  return element(
    'dl.facts',
    known.map(([label, value]) => [element('dt', label), element('dd', value)]),
  );
}

/** From [label, value, remark] triples. */
export function figures(triples) {
  return element(
    'dl.figures',
    triples
      .filter(Boolean)
      .map(([label, value, remark]) =>
        element(
          'div',
          element('dt', label),
          element('dd', value, remark && element('small', remark)),
        ),
      ),
  );
}

export const chips = (pairs) =>
  element(
    'div.chips',
    pairs.map(([key, value]) => element('code', element('span.muted', `${key} `), `${value}`)),
  );

/** From [colour's name, label] pairs. */
export function legend(pairs) {
  return element(
    'div.legend',
    pairs.map(([colour, label]) =>
      element('span', assign(element('i'), { style: { background: `var(--${colour})` } }), label),
    ),
  );
}
