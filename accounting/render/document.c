#include "accounting/render/document.h"

#include "accounting/render/units.h"
#include "common/text.h"
#include "common/util.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\""
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

static const char page_style[] =
    "body{margin:0 auto;max-width:60rem;padding:1.2rem;color:#1d2733;background:#fff;"
    "font:15px/1.45 system-ui,sans-serif;overflow-wrap:break-word;print-color-adjust:exact}\n"
    "h1{font-size:1.6rem;margin:0}h2{font-size:1.05rem;margin:1.6rem 0 .5rem}\n"
    "p{margin:.4rem 0}.sub,.note,footer,small,.axis,.scale,.legend{color:#566473}\n"
    ".note,footer,small,.axis,.scale,.legend{font-size:.82rem}footer{margin-top:2rem}\n"
    ".fact,.item{display:flex;gap:.8rem}.fact b{flex:0 0 6rem}.fact span,.item span{min-width:0}\n"
    ".item{background:#fff6e5;border-left:4px solid #e69f00;padding:.5rem .8rem}\n"
    "dl{display:grid;grid-template-columns:6rem 1fr;gap:.2rem .8rem;margin:0;font-size:.82rem;"
    "color:#566473}dt{font-weight:600}dd{margin:0}\n"
    ".flag{white-space:nowrap;font-weight:600}\n"
    ".scroll{overflow-x:auto;margin:.8rem 0}table{border-collapse:collapse;width:100%;"
    "font-variant-numeric:tabular-nums}\n"
    "td,th{padding:.25rem .5rem;text-align:right;white-space:pre;border-bottom:1px solid #e3e8ee}\n"
    "th{font-size:.82rem;color:#566473}.l{text-align:left}"
    ".total td{font-weight:600;background:#f3f6f9}\n"
    ".tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(9rem,1fr));gap:.6rem;"
    "margin:1rem 0}\n"
    ".tiles div{background:#f3f6f9;border-radius:6px;padding:.6rem .8rem}"
    ".tiles b{display:block;font-size:1.3rem}\n"
    ".bars{display:grid;grid-template-columns:fit-content(30%) 1fr fit-content(45%);"
    "gap:.3rem .7rem;align-items:center}\n"
    ".bars>*{min-width:0}.bars i{display:block;height:.9rem;min-width:1px;border-radius:2px}\n"
    ".plot{display:grid;grid-template-columns:auto 1fr;gap:0 .5rem;margin-top:1rem}"
    ".plot svg{width:100%;height:11rem;display:block}\n"
    ".scale,.axis{display:flex;justify-content:space-between}"
    ".scale{flex-direction:column;text-align:right;margin:-.6em 0}\n"
    ".axis{grid-column:2;margin-top:.2rem}.axis.each span{flex:1;text-align:center}\n"
    ".legend i{display:inline-block;width:.7rem;height:.7rem;margin:0 .3rem 0 .8rem}\n"
    ".c0{background:#0072b2;fill:#0072b2}.c1{background:#a9b6c3;fill:#a9b6c3}"
    ".c2{background:#d55e00;fill:#d55e00}\n"
    "line{stroke:#d5dce4;vector-effect:non-scaling-stroke}\n"
    "@media(max-width:30rem){body{padding:.8rem;font-size:14px}"
    "td,th{padding:.25rem .2rem;font-size:.72rem}th{white-space:normal}"
    ".axis.each{font-size:.7rem}}\n";

const char *say(struct phrase *phrase, const char *fmt, ...)
{
    size_t used = strlen(phrase->text);
    va_list arguments;

    va_start(arguments, fmt);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, fmt, arguments);
    va_end(arguments);
    return phrase->text;
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

void html_text(FILE *out, const char *text)
{
    AUTO_FREE char *safe = xstrdup(text ? text : "");

    text_make_printable(safe);
    for (const char *at = safe; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}

void html_figure(FILE *out, const char *text)
{
    size_t before = text ? strcspn(text, "0123456789") : 0;
    size_t digits = text ? strspn(text + before, "0123456789") : 0;

    /* Only a leading number is a figure: the digits of a time or of a name stay as they are. */
    if (digits < 4 || before > strspn(text, "+-<>~") || !strchr(" .%", text[before + digits])) {
        html_text(out, text);
        return;
    }
    html_text(out, SAY("%.*s", (int)before, text));
    for (text += before; digits > 0; digits--)
        fprintf(out, "%c%s", *text++, digits > 1 && digits % 3 == 1 ? "," : "");
    html_text(out, text);
}

static void element(FILE *out, const char *open, const char *text, const char *close)
{
    fputs(open, out);
    html_text(out, text);
    fputs(close, out);
}

void document_begin(const struct document *document, const char *title, const char *subtitle)
{
    FILE *out = document->out;

    if (!document->html) {
        print_folded(out, "", SAY("%s, %s", title, subtitle));
        return;
    }
    fputs(page_head, out);
    element(out, "<title>", title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", page_style);
    element(out, "<h1>", title, "</h1>\n");
    element(out, "<p class=\"sub\">", subtitle, "</p>\n");
}

void document_end(const struct document *document)
{
    if (document->html)
        fprintf(document->out,
                "<footer>Written on %s by sjoule " PACKAGE_VERSION ".</footer>\n</body>\n</html>\n",
                show_slurm_time(FIGURE, time(NULL), "%Y-%m-%d", 0));
}

void document_heading(const struct document *document, const char *text)
{
    if (document->html) {
        element(document->out, "<h2>", text, "</h2>\n");
        return;
    }
    fputc('\n', document->out);
    print_folded(document->out, "", text);
}

void document_fact(const struct document *document, const char *label, const char *text)
{
    if (!document->html) {
        print_folded(document->out, SAY("%-10s ", label), text);
        return;
    }
    element(document->out, "<p class=\"fact\"><b>", label, "</b>");
    element(document->out, "<span>", text, "</span></p>\n");
}

void document_item(const struct document *document, size_t number, const char *text)
{
    if (!document->html) {
        print_folded(document->out, SAY("%zu. ", number), text);
        return;
    }
    fprintf(document->out, "<p class=\"item\"><b>%zu.</b>", number);
    fputs("<span>", document->out);
    /* A browser would break a flag after its dashes. */
    for (size_t length; *text; text += length) {
        bool flag = strncmp(text, "--", 2) == 0;

        length = *text == ' ' ? 1 : strcspn(text, " ");
        element(document->out, flag ? "<span class=\"flag\">" : "", SAY("%.*s", (int)length, text),
                flag ? "</span>" : "");
    }
    fputs("</span></p>\n", document->out);
}

void document_note(const struct document *document, const char *text)
{
    if (text[0] && document->html)
        element(document->out, "<p class=\"note\">", text, "</p>\n");
    else if (text[0])
        print_folded(document->out, "", text);
}

void document_sheet(const struct document *document, const struct sheet *sheet)
{
    FILE *out = document->out;

    if (!document->html) {
        sheet_print(sheet, out);
        return;
    }
    fputs("<div class=\"scroll\"><table>\n", out);
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        fputs(sheet->footer && row >= sheet->footer ? "<tr class=\"total\">" : "<tr>", out);
        for (size_t column = 0; column < sheet->columns; column++) {
            fprintf(out, "<%s%s>", row ? "td" : "th",
                    sheet->kinds[column] == SHEET_FIGURE ? "" : " class=\"l\"");
            (sheet->kinds[column] == SHEET_FIGURE ? html_figure
                                                  : html_text)(out, sheet_cell(sheet, row, column));
            fputs(row ? "</td>" : "</th>", out);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}
