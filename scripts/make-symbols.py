# Makes the page's symbol fonts from Nerd Fonts' symbols, as `npm pack @azurity/pure-nerd-font@3.0.5` has them.
# Usage: python3 scripts/make-symbols.py PureNerdFont.woff2. It needs fontTools and brotli.
# web/app/public/font-licenses.txt credits each set of symbols, and must follow a change of the source.
import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

FOLDER = Path(__file__).parent.parent / 'web/app/terminal/symbols'
# symbols.ts has the same ranges.
PARTS = {'powerline': range(0xE0A0, 0xE0D8), 'icons': range(0xE000, 0xF534), 'material': range(0xF0001, 0xF1AF1)}
SEPARATORS = range(0xE0B0, 0xE0D8)
# A cell of the usual monospace fonts at the page's line height, in thousandths of the font size.
WIDTH, BOTTOM, TOP = 602, -330, 1020
# So that no seam shows between a separator and the cell beside it.
OVERLAP = 15


def place(font, code, name):
    glyph = font['glyf'][name]
    if glyph.numberOfContours <= 0:
        return
    width, height = glyph.xMax - glyph.xMin, glyph.yMax - glyph.yMin
    glyph.coordinates.translate((-glyph.xMin, -glyph.yMin))
    if code in SEPARATORS:
        glyph.coordinates.scale(((WIDTH + 2 * OVERLAP) / width, (TOP - BOTTOM) / height))
        glyph.coordinates.translate((-OVERLAP, BOTTOM))
    else:
        # A wide icon reaches into the space that prompts leave after it.
        scale = 1.4 if code in PARTS['powerline'] else 1
        glyph.coordinates.scale((scale, scale))
        glyph.coordinates.translate((max(0, WIDTH - width * scale) / 2, (TOP + BOTTOM - height * scale) / 2))
    glyph.coordinates.toInt()
    glyph.recalcBounds(font['glyf'])
    font['hmtx'][name] = (font['hmtx'][name][0], glyph.xMin)


for part, codes in PARTS.items():
    font = TTFont(sys.argv[1], recalcTimestamp=False)
    names = {code: name for code, name in font.getBestCmap().items() if code in codes}
    if part != 'powerline':
        names = {code: name for code, name in names.items() if code not in PARTS['powerline']}
    for name, code in {name: code for code, name in names.items()}.items():
        place(font, code, name)
    for table in font['cmap'].tables:
        if table.isUnicode():
            table.cmap = {code: name for code, name in names.items() if code <= 0xFFFF or table.format == 12}
    subsetter = subset.Subsetter(subset.Options(hinting=False, drop_tables=['FFTM', 'GDEF']))
    subsetter.populate(unicodes=names)
    subsetter.subset(font)
    # The Open Font License keeps a changed font from using its sources' names.
    for record in font['name'].names:
        if record.nameID in (1, 3, 4, 6):
            record.string = f'SandtermSymbols-{part}'
    font.save(FOLDER / f'{part}.woff2')
