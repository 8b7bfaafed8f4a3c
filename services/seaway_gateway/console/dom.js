// Builds elements. Text is only ever put into text nodes and attributes, so no name or error can become markup.

const SVG = "http://www.w3.org/2000/svg";

// `kind` is a tag with classes, as in "span.badge.good". A plain object among the parts holds attributes and handlers.
export function h(kind, ...parts) {
  const [tag, ...classes] = kind.split(".");
  return fill(document.createElement(tag), classes, parts);
}

export function svg(kind, ...parts) {
  const [tag, ...classes] = kind.split(".");
  return fill(document.createElementNS(SVG, tag), classes, parts);
}

function fill(element, classes, parts) {
  element.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) {
      for (const [name, value] of Object.entries(part)) {
        if (name.startsWith("on")) element[name] = value;
        else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
      }
    } else if (isShown(part)) {
      element.append(part);
    }
  }
  return element;
}

function isShown(value) {
  return value !== null && value !== undefined && value !== false && value !== "";
}

// Changes only what differs, so that a refresh keeps focus, selections, scrolling and a click that is under way.
export function show(parent, ...children) {
  const wanted = children.flat(Infinity).filter(isShown).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((child, place) => {
    const present = parent.childNodes[place];
    if (!present) parent.append(child);
    else if (present !== child) update(present, child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(present, wanted) {
  if (present.nodeName !== wanted.nodeName) {
    present.replaceWith(wanted);
  } else if (present instanceof Text) {
    if (present.data !== wanted.data) present.data = wanted.data;
  } else {
    for (const name of present.getAttributeNames()) if (!wanted.hasAttribute(name)) present.removeAttribute(name);
    for (const { name, value } of wanted.attributes) if (present.getAttribute(name) !== value) present.setAttribute(name, value);
    present.onclick = wanted.onclick;
    show(present, [...wanted.childNodes]);
  }
}
