const search = document.getElementById("search");
const items = [...document.querySelectorAll("#doubts article")];
search?.addEventListener("input", () => {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const item of items) {
    const text = item.textContent.toLowerCase();
    item.hidden = !words.every((word) => text.includes(word));
  }
  document.getElementById("shown").textContent = items.filter((item) => !item.hidden).length;
});
