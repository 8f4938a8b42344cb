// The same job done with npm `sitemap`: node peer.mjs TABLE FOLDER
import { createReadStream, createWriteStream, mkdirSync } from "node:fs";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { finished } from "node:stream/promises";
import { SitemapAndIndexStream, SitemapStream } from "sitemap";

const ORIGIN = "https://example.com";
const [table, folder] = process.argv.slice(2);


mkdirSync(folder, { recursive: true });
const files = [];
const stream = new SitemapAndIndexStream({
  limit: 40000, // it counts only URLs, and more of these would pass the byte cap
  getSitemapStream(number) {
    const child = new SitemapStream({ xmlns: { xhtml: true, image: true } });
    files.push(child.pipe(createWriteStream(`${folder}/sitemap-${number}.xml`)));
    return [`${ORIGIN}/sitemap-${number}.xml`, child, files.at(-1)];
  },
});
files.push(stream.pipe(createWriteStream(`${folder}/sitemap.xml`)));

// A shop's rows of one key are adjacent, so they are written as they come. The simple table is in
// the order of its locales, and must be held.
const sets = new Map();
async function flush() {
  for (const versions of sets.values()) {
    const english = versions.find((version) => version.lang === "en");
    const links = versions.map(({ lang, url }) => ({ lang, url }));
    links.push({ lang: "x-default", url: english.url });
    for (const { url, lastmod, img } of versions) {
      if (!stream.write({ url, lastmod, links, img })) await once(stream, "drain");
    }
  }
  sets.clear();
}

for await (const line of createInterface({ input: createReadStream(table) })) {
  const [locale, path, sku, lastmod, images] = line.split(",");
  if (locale === "locale") continue;
  const key = sku ?? path;
  if (!sets.has(key)) {
    if (sku) await flush();
    sets.set(key, []);
  }
  const url = `${ORIGIN}/${locale}${path}`;
  sets.get(key).push({ lang: locale, url, lastmod, img: images?.split("|") });
}
await flush();
stream.end();
await finished(stream);
await Promise.all(files.map((file) => finished(file)));
