// Builds the page's elements. A string always becomes a text node, and nothing here can parse markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * Makes an element. An attribute that is a function listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const child of present(children)) {
    element.append(child);
  }
  return element;
}

/** @param {(Child | Child[])[]} children */
function present(children) {
  return children.flat().flatMap((child) => (child ? [child] : []));
}

/**
 * Replaces an element's content. If that takes the focus away, it goes to the new element with the same data-key.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function show(parent, ...children) {
  const focused = document.activeElement;
  const key = parent.contains(focused) ? focused?.getAttribute("data-key") : null;
  parent.replaceChildren(fragment(present(children)));
  if (key) {
    focusKey(parent, key);
  }
}

/** @param {(Node | string)[]} children */
function fragment(children) {
  const made = document.createDocumentFragment();
  children.forEach((child) => made.append(child));
  return made;
}

/**
 * @param {Element} within
 * @param {string} key
 */
export function focusKey(within, key) {
  const found = within.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (found instanceof HTMLElement) {
    found.focus({ preventScroll: true });
  }
}

/**
 * Gives an element these children, and does not touch those that stay. They keep their focus, selection and scrolling.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) {
    if (!wanted.has(child)) {
      child.remove();
    }
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {Attributes} [attributes]
 */
export function button(label, click, attributes = {}) {
  return h("button", { type: "button", click, ...attributes }, label);
}

/**
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  return h("div", { class: "scroller card" },
    h("table", {},
      h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
      h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));
}

/**
 * @param {string} text
 * @param {"good" | "warn" | "bad" | "info" | "plain"} tone
 */
export function badge(text, tone) {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * Returns a function that runs draw at once, or after the pause since its last run.
 * @param {() => void} draw
 * @param {AbortSignal} signal
 */
export function paced(draw, signal, pause = 250) {
  let waiting = false;
  let last = 0;
  return () => {
    if (waiting) {
      return;
    }
    waiting = true;
    setTimeout(() => {
      waiting = false;
      if (!signal.aborted) {
        draw();
        last = Date.now();
      }
    }, Math.max(0, last + pause - Date.now()));
  };
}
