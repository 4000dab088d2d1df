// Builds elements. Strings only ever become text nodes, so what someone typed is never read as markup.

const SVG_TAGS = new Set(["svg", "path", "line", "rect", "circle"]);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("a.pill.good", { href, onclick }, ...children). The attributes may be left out; false children are. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** An element with `update(...data)`. It is rebuilt only when the data changes, so no touch is lost. */
export function region(spec, build) {
  const element = h(spec);
  let shown;
  element.update = (...data) => {
    const key = JSON.stringify(data);
    if (key !== shown) fill(element, build(...data));
    shown = key;
  };
  return element;
}
