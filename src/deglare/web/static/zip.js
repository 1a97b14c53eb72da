// A ZIP archive without compression, since pictures are compressed already. Browsers have no call for one.

const LARGEST = 2 ** 32 - 2 ** 24;
const CRC = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = (byte >>> 1) ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
});

function checksum(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = (crc >>> 8) ^ CRC[(crc ^ bytes[at]) & 255];
  return ~crc >>> 0;
}

const short = (...values) => Uint16Array.from(values);
const long = (...values) => Uint32Array.from(values);

export async function zip(files, archiveName) {
  const parts = [], directory = [], taken = new Set(), now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  if (files.length >= 2 ** 16) throw new Error("One archive cannot hold so many files. Take fewer pictures.");
  let offset = 0;
  for (const file of files) {
    let name = file.name;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = file.name.replace(/(\.[^.]*)?$/, `-${copy}$1`);
    taken.add(name.toLowerCase());
    const text = new TextEncoder().encode(name), crc = checksum(new Uint8Array(await file.arrayBuffer()));
    const entry = [short(20, 0x800, 0, time, date), long(crc, file.size, file.size), short(text.length, 0)];
    parts.push(long(0x04034b50), ...entry, text, file);
    directory.push(long(0x02014b50), short(20), ...entry, short(0, 0, 0), long(0, offset), text);
    offset += 30 + text.length + file.size;
    if (offset > LARGEST) throw new Error("Together these results are over 4 GB. Download them one at a time.");
  }
  const index = new Blob(directory);
  const end = [long(0x06054b50), short(0, 0, files.length, files.length), long(index.size, offset), short(0)];
  return new File([...parts, index, ...end], archiveName, { type: "application/zip" });
}
