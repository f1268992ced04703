// Runs before the page's body is read, unlike the modules. The mark hides what needs them, and page.js takes it off.
document.documentElement.classList.add("loading");
