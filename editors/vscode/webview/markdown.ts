// The model's Markdown is text: it brings no HTML and no image, and no link hides its target.
import DOMPurify from 'dompurify';
import hljs from 'highlight.js/lib/common';
import MarkdownIt from 'markdown-it';
import { button, el, host, visible } from './dom';

const parser = new MarkdownIt({
  html: false,
  highlight: (code, language) => (hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : ''),
}).disable('image');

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
    const [label, target] = [link.textContent, link.getAttribute('href') ?? ''];
    const shown = /^https?:\/\//i.test(target) ? el('a', { href: target }, target) : (fileLink(target) ?? target);
    link.replaceWith(...(label === target ? [shown] : [`${label} (`, shown, ')']));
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
        block.cloneNode(true),
        button('Copy', 'copy', () => void navigator.clipboard.writeText(code)),
      ),
    );
  }
  return fragment;
}

const EXTENSIONS =
  'c|cc|cpp|cs|css|go|h|html|java|js|json|jsx|kt|lua|md|mjs|mod|php|py|rb|rs|sh|sql|swift|toml|ts|tsx|txt|ya?ml';
const FILE = new RegExp(String.raw`^([\p{L}\p{N}_./-]+\.(?:${EXTENSIONS}))(?::(\d+))?[\d:-]*$`, 'u');

/** Makes a link of text that looks like a file's name. Only a file of the workspace opens. */
export function fileLink(text: string): HTMLElement | undefined {
  const [, name, line] = FILE.exec(text) ?? [];
  return name
    ? button(text, 'link', () => host.postMessage({ type: 'open', name, line: line ? Number(line) : undefined }))
    : undefined;
}
