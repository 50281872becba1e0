// Lets the user choose a file, and sends it to the kernel in parts. Gives the kernel's objection, if it has one.
import { make } from "./dom.js";

const PART = 3 * 2 ** 20;

const encoded = (blob) =>
  new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1] ?? "") });
    reader.readAsDataURL(blob);
  });

export async function upload(ask) {
  const picker = make("input", { type: "file" });
  await new Promise((done) => Object.assign(picker, { onchange: done, oncancel: done }).click());
  const [file] = picker.files;
  for (let at = 0; file && (at === 0 || at < file.size); at += PART) {
    const { problem } = await ask("upload", { name: file.name, size: file.size, at, data: await encoded(file.slice(at, at + PART)) });
    if (problem) return problem;
  }
}
