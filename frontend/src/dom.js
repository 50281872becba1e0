// Elements are built from properties, never from markup, so that every value stays text.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// Shows `popup` above everything, at the rectangle that `where` gives, even as the page scrolls. Returns its closer.
export function float(root, popup, where) {
  function place() {
    const { left, top } = where();
    popup.style.left = `${Math.max(4, Math.min(left, innerWidth - popup.offsetWidth - 8))}px`;
    popup.style.top = `${Math.max(4, Math.min(top, innerHeight - popup.offsetHeight - 8))}px`;
  }
  const resized = new ResizeObserver(place);
  popup.popover = "manual";
  root.append(popup);
  popup.showPopover();
  place();
  resized.observe(popup);
  addEventListener("scroll", place, true);
  return () => {
    resized.disconnect();
    removeEventListener("scroll", place, true);
    popup.remove();
  };
}

export function under(element) {
  const { left, bottom } = element.getBoundingClientRect();
  return () => ({ left, top: (element.isConnected ? element.getBoundingClientRect().bottom : bottom) + 2 });
}
