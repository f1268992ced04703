// The cookie lies under the page's private path, so the plain address arrives without it. The browser's storage for this
// host and port remembers that path, and no other port can read it.

const root = localStorage.getItem("root");
if (root && !location.pathname.startsWith(root)) {
  const path = location.pathname.replace(/^\/[0-9a-f]{20}(?=\/|$)/, ""); // without the private path of an earlier start
  location.replace(root + (path || "/") + location.search + location.hash);
}
