#include "worker/name_outline.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "worker/libiberty.h"

#define LEFT_OUT "..."
/* Each cut costs a reading of all before it. */
#define LAST_CUT 4096

/* Returns what takes the place of @part. @gap takes that of each list of types. */
static struct demangle_component *prune(struct demangle_component *part,
					struct demangle_component *gap)
{
	__typeof__(&part->u.s_binary) pair;

	/* libiberty does not check that it could read what a default argument holds. */
	if (!part)
		return gap;
	pair = &part->u.s_binary;
	switch (part->type) {
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
		return prune(pair->left, gap);
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
		pair->left = prune(pair->left, gap);
		pair->right = prune(pair->right, gap);
		return part;
	case DEMANGLE_COMPONENT_TEMPLATE:
		pair->left = prune(pair->left, gap);
		pair->right = gap;
		return part;
	case DEMANGLE_COMPONENT_TAGGED_NAME:
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
	case DEMANGLE_COMPONENT_TLS_INIT:
	case DEMANGLE_COMPONENT_TLS_WRAPPER:
		pair->left = prune(pair->left, gap);
		return part;
	case DEMANGLE_COMPONENT_CONVERSION:
		pair->left = gap;
		return part;
	case DEMANGLE_COMPONENT_LAMBDA:
		part->u.s_unary_num.sub = gap;
		return part;
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		part->u.s_unary_num.sub = prune(part->u.s_unary_num.sub, gap);
		return part;
	default:
		return part;
	}
}

/* Without DMGL_PARAMS, libiberty reads no further than the name. Its tree is of linear size. */
static char *outline(const char *mangled)
{
	struct demangle_component gap = { 0 }, *tree;
	void *memory = NULL;
	size_t size;
	char *text;

	tree = cplus_demangle_v3_components(mangled, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, &memory);
	if (!tree)
		return NULL;
	cplus_demangle_fill_name(&gap, LEFT_OUT, strlen(LEFT_OUT));
	text = cplus_demangle_print(DMGL_ANSI, prune(tree, &gap), 0, &size);
	free(memory);
	return text;
}

/*
 * What is new in a mangling is nearly always among the arguments of a template, which begin with
 * an I. So cut the name after the last I that leaves a readable one, and close it with an int.
 */
static char *outline_by_cutting(const char *name)
{
	for (const char *cut = name + strnlen(name, LAST_CUT);
	     (cut = memrchr(name, 'I', cut - name));) {
		AUTO_FREE char *shorter = must_asprintf("_Z%.*sIiEE", (int)(cut - name), name);
		AUTO_FREE char *text = outline(shorter);
		struct cursor end = cursor_over(text, text ? strlen(text) : 0);

		/* Otherwise that I was a letter of some identifier. */
		if (text_drop_ending(&end, "<" LEFT_OUT ">"))
			return must_strdup(text);
	}
	return NULL;
}

char *outline_cxx_name(const char *mangled)
{
	const char *name = mangled + strlen("_Z");
	char *text = outline(mangled) ?: outline_by_cutting(name);
	AUTO_FREE char *around = NULL;

	if (text || *name != 'Z')
		return text;
	/* It is local to a function, whose name is where the trouble lies. */
	around = outline_by_cutting(name + strspn(name, "Z"));
	return around ? must_asprintf("%s::" LEFT_OUT, around) : NULL;
}

char *outline_rust_name(const char *beginning)
{
	/* A method's path begins with its type in brackets: <Cart<T> as Display>::fmt. */
	const char *arguments = strchr(beginning + strspn(beginning, "<"), '<');

	if (!arguments)
		return NULL;
	return must_asprintf("%.*s<" LEFT_OUT ">%s", (int)(arguments - beginning), beginning,
			     *beginning == '<' ? ">::" LEFT_OUT : "");
}
