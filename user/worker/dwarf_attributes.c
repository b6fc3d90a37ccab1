#include "worker/dwarf_attributes.h"

static u8 offset_size_of(const Dwarf_Attribute *attribute)
{
	u8 size = 0;

	dwarf_cu_info(attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size);
	return size;
}

bool follow_reference(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, name, &attribute))
		return false;
	if (attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8) {
		if (offset_size_of(&attribute) != (attribute.form == DW_FORM_ref_sup4 ? 4 : 8))
			return false;
		attribute.form = DW_FORM_GNU_ref_alt; /* which it standardises */
	}
	return dwarf_formref_die(&attribute, target);
}

bool step_to_origin(Dwarf_Die *die)
{
	Dwarf_Die origin;

	if (!follow_reference(die, DW_AT_abstract_origin, &origin) &&
	    !follow_reference(die, DW_AT_specification, &origin))
		return false;
	*die = origin;
	return true;
}

/* libdw checks that a value ends within its unit only as it passes on to the next. */
static bool has_whole_values(Dwarf_Die *die)
{
	dwarf_errno();
	dwarf_attr(die, DW_AT_hi_user, &(Dwarf_Attribute){ 0 });
	return !dwarf_errno();
}

Dwarf_Attribute *inherited_attribute(Dwarf_Die *die, unsigned int name, Dwarf_Attribute *result)
{
	Dwarf_Die at = *die;

	for (int steps = 0; !dwarf_attr(&at, name, result); steps++)
		if (steps == MAX_ORIGINS || !step_to_origin(&at))
			return NULL;
	return result->form != DW_FORM_string || has_whole_values(&at) ? result : NULL;
}

const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(inherited_attribute(die, name, &attribute));
}

u64 number_of(Dwarf_Die *die, unsigned int name, u64 fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (!dwarf_attr(die, name, &attribute))
		return fallback;
	/* libdw would look for the section, which for a split unit is in another file. */
	if (attribute.form == DW_FORM_sec_offset)
		attribute.form = offset_size_of(&attribute) == 8 ? DW_FORM_data8 : DW_FORM_data4;
	return dwarf_formudata(&attribute, &number) ? fallback : number;
}

unsigned int form_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(die, name, &attribute) ? attribute.form : 0;
}
