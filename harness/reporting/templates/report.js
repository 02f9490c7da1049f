"use strict";

// A section's form shows the items whose data attributes and text match its fields.
function applyFilters(form) {
  const { text = "", ...wanted } = Object.fromEntries(new FormData(form));
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const items = [...form.closest("[data-filtered]").querySelectorAll("[data-item]")];
  for (const item of items) {
    item.hidden =
      Object.entries(wanted).some(([name, value]) => value && item.dataset[name] !== value) ||
      words.some((word) => !searchText(item).includes(word));
  }
  const output = form.querySelector("output");
  if (output) output.value = `${items.filter((item) => !item.hidden).length} of ${items.length}`;
}

function searchText(item) {
  return (item.searchText ??= item.textContent.toLowerCase());
}

async function copy(button) {
  const text = button.closest(".copyable").querySelector("pre").textContent;
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page served over plain HTTP, as by many CI servers, has no clipboard API.
    const area = Object.assign(document.createElement("textarea"), { value: text, className: "unseen" });
    button.after(area);
    area.select();
    copied = document.execCommand("copy");
    area.remove();
    button.focus();
  }
  const announcer = document.getElementById("announcer");
  announcer.textContent = button.textContent = copied ? "Copied" : "Failed";
  setTimeout(() => {
    button.textContent = "Copy";
    announcer.textContent = "";
  }, 1500);
}

function openLinkedFinding() {
  const finding = document.querySelector(".finding:target");
  if (finding) Object.assign(finding, { open: true, hidden: false });
}

document.documentElement.classList.add("scripted");

for (const form of document.forms) {
  form.addEventListener("input", () => applyFilters(form));
  form.addEventListener("submit", (event) => event.preventDefault());
  applyFilters(form);
}

document.addEventListener("click", (event) => {
  if (event.target.matches(".copy")) copy(event.target);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

addEventListener("hashchange", openLinkedFinding);
addEventListener("load", openLinkedFinding);

// Inside a pytest-html report, the frame is as tall as what it shows.
if (document.documentElement.matches(".embedded") && window.frameElement) {
  const fit = () => (window.frameElement.style.height = `${document.documentElement.offsetHeight + 1}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.body);
}
