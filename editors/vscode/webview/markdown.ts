// The model's Markdown is text: it brings no HTML and no image, and no link hides where it leads.
import DOMPurify from 'dompurify';
import hljs from 'highlight.js/lib/common';
import MarkdownIt from 'markdown-it';
import { visible } from '../src/text';
import { button, diff, el, host } from './dom';

const parser = new MarkdownIt({
  html: false,
  linkify: true,
  highlight: (code, language) => (hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : ''),
}).disable('image');
// Many a file's name would pass for a domain.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// The content security policy allows no style attribute, so a column's alignment becomes a class.
parser.core.ruler.push('alignment', ({ tokens }) => {
  for (const token of tokens) {
    const side = /text-align:(\w+)/.exec(String(token.attrGet('style')))?.[1];
    if (side) {
      token.attrSet('class', side);
    }
  }
});

const ALLOWED_TAGS =
  'p br hr h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code span em strong s a table thead tbody tr th td'.split(' ');

export function markdown(text: string): DocumentFragment {
  const fragment =
    DOMPurify.sanitize(parser.render(visible(text)), {
      ALLOWED_TAGS,
      ALLOWED_ATTR: ['href', 'class', 'start'],
      RETURN_DOM_FRAGMENT: true,
    }) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll('a')) {
    link.replaceWith(...linkTo(link.getAttribute('href') ?? '', link.textContent));
  }
  for (const code of fragment.querySelectorAll('code')) {
    const link = !code.closest('pre') && fileLink(code.textContent);
    if (link) {
      code.replaceChildren(link);
    }
  }
  for (const block of fragment.querySelectorAll('pre')) {
    const code = block.textContent;
    block.tabIndex = 0;
    block.replaceWith(
      el(
        'div',
        { className: 'code' },
        block.querySelector('.language-diff, .language-patch') ? diff(code) : block.cloneNode(true),
        button('Copy', 'copy', () => void navigator.clipboard.writeText(code)),
      ),
    );
  }
  return fragment;
}

/** A web link shows its host, and a link to anything but the web or a file is text. */
function linkTo(target: string, label: string): (Node | string)[] {
  const address = /^https?:\/\//i.test(target) && URL.parse(target);
  if (address) {
    const link = el('a', { href: address.href, title: address.href }, label || target);
    const showsHost = link.textContent === target && !address.username;
    return showsHost ? [link] : [link, el('span', { className: 'dim' }, ` (${address.host})`)];
  }
  const name = parser.utils.lib.mdurl.decode(target);
  return [fileLink(name, label) ?? (label === name ? label : `${label} (${name})`)];
}

const EXTENSIONS =
  'c|cc|cpp|cs|css|go|h|html|java|js|json|jsx|kt|lua|md|mjs|mod|php|py|rb|rs|sh|sql|swift|toml|ts|tsx|txt|ya?ml';
const FILE = new RegExp(String.raw`^([\p{L}\p{N}_./-]+\.(?:${EXTENSIONS}))(?:(?::|#L)(\d+))?[\dL:-]*$`, 'u');

/** Makes a link of text that looks like a file's name. Only a file of the workspace opens. */
export function fileLink(text: string, label = text): HTMLElement | undefined {
  const [, name, line] = FILE.exec(text) ?? [];
  if (!name) {
    return undefined;
  }
  const open = () => host.postMessage({ type: 'open', name, line: line ? Number(line) : undefined });
  return Object.assign(button(label || text, 'link', open), { title: text });
}
