#include "worker/dwarf_names.h"

#include "base/memory.h"
#include "base/prefix.h"
#include "base/text_stream.h"

/* Types can refer to themselves, and a name can double in length with each one. */
#define MAX_STEPS 512

struct printer {
	struct dwarf_scopes *scopes;
	FILE *text;
	bool wants_parameters;
	int steps_left;
};

static void put_name(struct printer *printer, Dwarf_Die die);
static void put_type_of(struct printer *printer, Dwarf_Die *owner);

static bool take_step(struct printer *printer)
{
	return printer->steps_left-- > 0;
}

static const char *name_of(Dwarf_Die *die)
{
	return string_of(die, DW_AT_name) ?: "";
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

static bool is_closure(Dwarf_Die *type)
{
	Dwarf_Die member;

	if (!is_class(type) || *name_of(type))
		return false;
	for_each_child(member, type)
		if (starts_with(name_of(&member), "operator()") ||
		    strstr(name_of(&member), "<lambda"))
			return true;
	return false;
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

/* The @sign of a pointer to a function or an array goes in the middle: "int (*)(char)". */
static void put_pointer(struct printer *printer, Dwarf_Die *pointer, const char *sign)
{
	Dwarf_Die owner = *pointer, target;
	int tag = find_bare_type(printer, &owner, &target) ? dwarf_tag(&target) : 0;

	if (tag == DW_TAG_subroutine_type) {
		put_type_of(printer, &target);
		fprintf(printer->text, " (%s)", sign);
		put_parameters(printer, &target);
	} else if (tag == DW_TAG_array_type) {
		put_type_of(printer, &target);
		fprintf(printer->text, " (%s) ", sign);
		put_bounds(printer, &target);
	} else {
		put_type_of(printer, pointer);
		fputs(sign, printer->text);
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
		put_pointer(printer, &type, "*");
		break;
	case DW_TAG_reference_type:
		put_pointer(printer, &type, "&");
		break;
	case DW_TAG_rvalue_reference_type:
		put_pointer(printer, &type, "&&");
		break;
	case DW_TAG_ptr_to_member_type:
		put_pointer(printer, &type, "::*");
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

static void put_argument_list(struct printer *printer, Dwarf_Die *parent, const char **separator)
{
	Dwarf_Die child;

	for_each_child(child, parent) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_GNU_template_parameter_pack && take_step(printer))
			put_argument_list(printer, &child, separator);
		if ((tag != DW_TAG_template_type_parameter &&
		     tag != DW_TAG_template_value_parameter) ||
		    !take_step(printer))
			continue;
		fputs(*separator, printer->text);
		*separator = ", ";
		if (tag == DW_TAG_template_type_parameter)
			put_type_of(printer, &child);
		else
			fprintf(printer->text, "%lld",
				(long long)number_of(&child, DW_AT_const_value, 0));
	}
}

/*
 * In the name of a template, GCC writes all the lambdas of a function alike:
 * "run<main()::<lambda()>
 * >". Its arguments tell them apart, unless it has left those out.
 */
static bool put_with_numbered_lambdas(struct printer *printer, Dwarf_Die *die, const char *name)
{
	AUTO_FREE char *arguments = NULL;
	FILE *text = printer->text;
	size_t size;

	if (!strstr(name, "::<lambda(") || starts_with(name, "operator<"))
		return false;
	printer->text = must_open_text(&arguments, &size);
	put_argument_list(printer, die, &(const char *){ "" });
	fclose(printer->text);
	printer->text = text;
	if (!strstr(arguments, "{lambda#") || printer->steps_left <= 0)
		return false;
	fprintf(text, "%.*s<%s>", (int)strcspn(name, "<"), name, arguments);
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
