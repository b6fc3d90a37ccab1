#include "worker/dwarf_names.h"

#include "base/memory.h"
#include "base/prefix.h"
#include "base/text_stream.h"

/* Types can refer to themselves, and a name can double in length with each one. */
#define MAX_STEPS 512

/* How a lambda starts in the names that GCC writes, and in ours. */
#define GCC_LAMBDA	"<lambda("
#define NUMBERED_LAMBDA "{lambda#"

struct printer {
	struct dwarf_scopes *scopes;
	FILE *text;
	bool wants_parameters;
	int steps_left;
};

/* The part of a template's name that is still to be written. */
struct arguments {
	const char *rest;
	bool is_mismatched;
};

static void put_name(struct printer *printer, Dwarf_Die die);
static void put_type_of(struct printer *printer, Dwarf_Die *owner);

static bool take_step(struct printer *printer)
{
	return printer->steps_left-- > 0;
}

/* A member that is defined outside its class is declared inside. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	if (!*name_of(&die))
		follow_reference(&die, DW_AT_signature, &die);
	for (int steps = 0; steps < MAX_ORIGINS && step_to_origin(&die); steps++)
		continue;
	return die;
}

/* GCC's DWARF and the demangler differ on these. */
static const char *usual_spelling(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

/* Not so the one in "typedef struct { ... } point", which is the only name of its type. */
static bool is_mere_alias(Dwarf_Die *type)
{
	Dwarf_Die target;

	if (dwarf_tag(type) != DW_TAG_typedef)
		return false;
	if (!follow_reference(type, DW_AT_type, &target))
		return true;
	target = declaration_of(target);
	return *name_of(&target) || is_closure(&target) ||
	       !(is_class(&target) || dwarf_tag(&target) == DW_TAG_union_type ||
		 dwarf_tag(&target) == DW_TAG_enumeration_type);
}

static bool is_qualifier(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_const_type || dwarf_tag(type) == DW_TAG_volatile_type ||
	       dwarf_tag(type) == DW_TAG_restrict_type;
}

/* Moves @owner on, until its type is neither an alias nor qualified. False if that is void. */
static bool find_bare_type(struct printer *printer, Dwarf_Die *owner, Dwarf_Die *type)
{
	while (take_step(printer) && follow_reference(owner, DW_AT_type, type)) {
		if (!is_mere_alias(type) && !is_qualifier(type))
			return true;
		*owner = *type;
	}
	return false;
}

static void put_parameter_list(struct printer *printer, Dwarf_Die *parent, const char **separator)
{
	Dwarf_Die child, type;

	for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		Dwarf_Die owner = child;

		if (tag == DW_TAG_GNU_formal_parameter_pack && take_step(printer))
			put_parameter_list(printer, &child, separator);
		if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
		    dwarf_hasattr(&child, DW_AT_artificial))
			continue;
		fputs(*separator, printer->text);
		*separator = ", ";
		if (!find_bare_type(printer, &owner, &type)) {
			fputs("...", printer->text);
			return;
		}
		put_type_of(printer, &owner);
	}
}

static bool has_const_this(struct printer *printer, Dwarf_Die *function)
{
	Dwarf_Die child, type;

	for_each_child(child, function)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			return dwarf_hasattr(&child, DW_AT_artificial) &&
			       find_bare_type(printer, &child, &type) &&
			       follow_reference(&type, DW_AT_type, &type) &&
			       dwarf_tag(&type) == DW_TAG_const_type;
	return false;
}

static void put_parameters(struct printer *printer, Dwarf_Die *function)
{
	fputc('(', printer->text);
	put_parameter_list(printer, function, &(const char *){ "" });
	fputc(')', printer->text);
	if (has_const_this(printer, function))
		fputs(" const", printer->text);
	if (dwarf_hasattr(function, DW_AT_reference))
		fputs(" &", printer->text);
	if (dwarf_hasattr(function, DW_AT_rvalue_reference))
		fputs(" &&", printer->text);
}

static void put_bounds(struct printer *printer, Dwarf_Die *array)
{
	Dwarf_Die range;

	for_each_child(range, array) {
		u64 count = number_of(&range, DW_AT_upper_bound, UINT64_MAX) + 1;

		if (take_step(printer))
			fprintf(printer->text, "[%.0llu]",
				(unsigned long long)number_of(&range, DW_AT_count, count));
	}
}

static void put_sign(struct printer *printer, Dwarf_Die *pointer)
{
	Dwarf_Die class;

	switch (dwarf_tag(pointer)) {
	case DW_TAG_reference_type:
		fputs("&", printer->text);
		break;
	case DW_TAG_rvalue_reference_type:
		fputs("&&", printer->text);
		break;
	case DW_TAG_ptr_to_member_type:
		if (follow_reference(pointer, DW_AT_containing_type, &class))
			put_name(printer, class);
		else
			fputc('?', printer->text);
		fputs("::*", printer->text);
		break;
	default:
		fputc('*', printer->text);
	}
}

/* The sign of a pointer to a function or an array goes in the middle: "int (*)(char)". */
static void put_pointer(struct printer *printer, Dwarf_Die *pointer)
{
	Dwarf_Die owner = *pointer, target;
	int tag = find_bare_type(printer, &owner, &target) ? dwarf_tag(&target) : 0;

	if (tag != DW_TAG_subroutine_type && tag != DW_TAG_array_type) {
		put_type_of(printer, pointer);
		if (dwarf_tag(pointer) == DW_TAG_ptr_to_member_type)
			fputc(' ', printer->text);
		put_sign(printer, pointer);
		return;
	}
	put_type_of(printer, &target);
	fputs(" (", printer->text);
	put_sign(printer, pointer);
	if (tag == DW_TAG_subroutine_type) {
		fputc(')', printer->text);
		put_parameters(printer, &target);
	} else {
		fputs(") ", printer->text);
		put_bounds(printer, &target);
	}
}

static void put_type_of(struct printer *printer, Dwarf_Die *owner)
{
	Dwarf_Die type;

	if (!take_step(printer))
		return;
	if (!follow_reference(owner, DW_AT_type, &type)) {
		fputs(dwarf_hasattr(owner, DW_AT_type) ? "?" : "void", printer->text);
		return;
	}
	switch (dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_ptr_to_member_type:
		put_pointer(printer, &type);
		break;
	case DW_TAG_const_type:
		put_type_of(printer, &type);
		fputs(" const", printer->text);
		break;
	case DW_TAG_volatile_type:
		put_type_of(printer, &type);
		fputs(" volatile", printer->text);
		break;
	default:
		if (is_mere_alias(&type) || is_qualifier(&type))
			put_type_of(printer, &type);
		else
			put_name(printer, type);
	}
}

/* The comma or bracket after the template argument at @text; NULL if brackets do not pair. */
static const char *end_of_argument(const char *text)
{
	for (int depth = 0; *text; text++) {
		if (text[0] == '\'' && text[1] && text[2] == '\'')
			text += 2;
		else if (!depth && (*text == ',' || !strcmp(text, ">")))
			return text;
		else if (strchr("<({", *text))
			depth++;
		else if (strchr(">)}", *text) && !depth--)
			break;
	}
	return NULL;
}

/* Copies the arguments before the next that has a lambda, and puts @type in place of that. */
static void replace_argument(struct printer *printer, struct arguments *arguments, const char *type)
{
	const char *start = arguments->rest, *lambda = strstr(start, GCC_LAMBDA), *end = NULL;

	while (lambda && (end = end_of_argument(start)) && end < lambda)
		start = end + 1;
	if (!end) {
		arguments->is_mismatched = true;
		return;
	}
	start += *start == ' ';
	fprintf(printer->text, "%.*s%s", (int)(start - arguments->rest), arguments->rest, type);
	arguments->rest = end;
}

static char *spell_type_of(struct printer *printer, Dwarf_Die *owner)
{
	FILE *outer = printer->text;
	char *type = NULL;
	size_t size;

	printer->text = must_open_text(&type, &size);
	put_type_of(printer, owner);
	fclose(printer->text);
	printer->text = outer;
	return type;
}

static void replace_lambdas(struct printer *printer, Dwarf_Die *parent, struct arguments *arguments)
{
	Dwarf_Die child;

	for_each_child(child, parent) {
		AUTO_FREE char *type = NULL;

		if (dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack && take_step(printer))
			replace_lambdas(printer, &child, arguments);
		if (dwarf_tag(&child) != DW_TAG_template_type_parameter || !take_step(printer))
			continue;
		type = spell_type_of(printer, &child);
		if (strstr(type, NUMBERED_LAMBDA) || strstr(type, GCC_LAMBDA))
			replace_argument(printer, arguments, type);
	}
}

/*
 * In the name of a template, GCC writes the lambdas of a function alike, as "main()::<lambda()>".
 * The entries of its arguments tell them apart, unless it has left those out. Not every value has
 * an entry that can be spelt, so the other arguments keep GCC's text.
 */
static bool put_with_numbered_lambdas(struct printer *printer, Dwarf_Die *die, const char *name)
{
	const char *list = strchr(name, '<');
	struct arguments arguments = { 0 };
	AUTO_FREE char *replaced = NULL;
	FILE *text = printer->text;
	size_t size;

	if (!list || !strstr(list + 1, GCC_LAMBDA) || starts_with(name, "operator<"))
		return false;
	arguments.rest = list + 1;
	printer->text = must_open_text(&replaced, &size);
	fwrite(name, 1, arguments.rest - name, printer->text);
	replace_lambdas(printer, die, &arguments);
	fclose(printer->text);
	printer->text = text;
	if (arguments.is_mismatched || strstr(arguments.rest, GCC_LAMBDA) ||
	    printer->steps_left <= 0)
		return false;
	fprintf(text, "%s%s", replaced, arguments.rest);
	return true;
}

/* main() and what is extern "C" have none in their names. Nor has a lambda any overloads. */
static bool shows_parameters(struct printer *printer, Dwarf_Die *function, Dwarf_Die *scope)
{
	if (!printer->wants_parameters || !dwarf_scopes_has_types(printer->scopes, function))
		return false;
	if (scope->addr)
		return !is_closure(scope);
	return !dwarf_hasattr(function, DW_AT_external) || strchr(name_of(function), '<') ||
	       dwarf_hasattr(function, DW_AT_linkage_name);
}

static bool lists_parameters(Dwarf_Die *function)
{
	Dwarf_Die child;

	for_each_child(child, function)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter ||
		    dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			return true;
	return false;
}

/* Where a class is in a type unit, the declarations that stay behind have no parameters. */
static Dwarf_Die prototype_of(Dwarf_Die die)
{
	Dwarf_Die prototype = lists_parameters(&die) ? die : declaration_of(die);

	for (int steps = 0; steps < MAX_ORIGINS && step_to_origin(&die); steps++)
		if (lists_parameters(&die))
			prototype = die;
	return prototype;
}

static void put_name(struct printer *printer, Dwarf_Die die)
{
	Dwarf_Die declaration = declaration_of(die);
	struct dwarf_place place = dwarf_scopes_find(printer->scopes, &declaration);
	const char *name = name_of(&declaration);

	if (place.scope.addr && take_step(printer)) {
		put_name(printer, place.scope);
		fputs("::", printer->text);
	}
	if (dwarf_tag(&die) == DW_TAG_namespace && !*name)
		fputs("(anonymous namespace)", printer->text);
	else if (!*name && dwarf_hasattr(&declaration, DW_AT_signature))
		fputc('?', printer->text);
	else if (!*name)
		fprintf(printer->text, "{%s#%u}",
			is_closure(&declaration) ? "lambda" : "unnamed type", place.number ?: 1);
	else if (!put_with_numbered_lambdas(printer, &declaration, name))
		fputs(usual_spelling(name), printer->text);
	if (dwarf_tag(&declaration) == DW_TAG_subprogram &&
	    shows_parameters(printer, &declaration, &place.scope)) {
		die = prototype_of(die);
		put_parameters(printer, &die);
	}
}

static bool is_cxx(int language)
{
	/* The last two are C++17 and C++20, which not every dwarf.h has. */
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == 0x2a || language == 0x2b;
}

/* Link-time optimisation inlines across languages. The units that dwz makes have none. */
static int language_of(Dwarf_Die die, int fallback)
{
	Dwarf_Die unit;

	die = declaration_of(die);
	return dwarf_diecu(&die, &unit, NULL, NULL)
		       ? (int)number_of(&unit, DW_AT_language, fallback)
		       : fallback;
}

char *qualified_name(struct dwarf_scopes *scopes, Dwarf_Die *function, int unit_language)
{
	int language = language_of(*function, unit_language);
	struct printer printer = { scopes, NULL, is_cxx(language), MAX_STEPS };
	char *name = NULL;
	size_t size;

	if (!*name_of(function) || (!is_cxx(language) && language != DW_LANG_Rust))
		return NULL;
	printer.text = must_open_text(&name, &size);
	put_name(&printer, *function);
	fclose(printer.text);
	return name;
}
