//! What an argument's written type says about how attempts can share it.

use quote::ToTokens;
use syn::{
    FnArg, GenericArgument, Generics, Ident, Pat, PathArguments, ReceiverKind, Type, WherePredicate,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A primitive, or a reference to text or a slice.
    Copy,
    /// Any other shared reference.
    Lent,
    Mutable,
    PinnedMutable,
    OptionalMutable,
    Callback,
    /// Has a lifetime, so it may hold a `&mut` to write through.
    Borrowing,
    Owned,
    OptionalOwned,
}

impl Kind {
    pub fn is_owned(self) -> bool {
        matches!(self, Self::Owned | Self::OptionalOwned)
    }
}

pub fn name_and_kind(input: &FnArg, generics: &Generics) -> (String, Kind) {
    match input {
        FnArg::Typed(typed) => {
            let name = if let Pat::Ident(binding) = &*typed.pat {
                binding.ident.to_string()
            } else {
                String::new()
            };
            (name, kind_of(&typed.ty, generics))
        }
        FnArg::Receiver(receiver) => {
            let kind = match &receiver.kind {
                ReceiverKind::Reference(_, _, None) => Kind::Copy,
                ReceiverKind::Reference(..) => Kind::Mutable,
                ReceiverKind::Typed(_, ty) => kind_of(ty, generics),
                _ => Kind::Owned,
            };
            ("self".to_owned(), kind)
        }
    }
}

pub fn kind_of(ty: &Type, generics: &Generics) -> Kind {
    const PRIMITIVES: [&str; 16] = [
        "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16",
        "u32", "u64", "u128", "usize",
    ];
    match ty {
        Type::Group(inner) => return kind_of(&inner.elem, generics),
        Type::Paren(inner) => return kind_of(&inner.elem, generics),
        Type::Reference(reference) if reference.mutability.is_some() => return Kind::Mutable,
        Type::Reference(reference) if !is_plain_data(&reference.elem) => return Kind::Lent,
        Type::Reference(_) | Type::Ptr(_) => return Kind::Copy,
        Type::ImplTrait(bounds) if is_callback(&bounds.bounds) => return Kind::Callback,
        Type::TraitObject(bounds) if is_callback(&bounds.bounds) => return Kind::Callback,
        Type::Path(path) => {
            if let Some(last) = path.path.segments.last() {
                let argument = match &last.arguments {
                    PathArguments::AngleBracketed(list) => list.args.first(),
                    _ => None,
                };
                let inner = match argument {
                    Some(GenericArgument::Type(inner)) => Some(kind_of(inner, generics)),
                    _ => None,
                };
                match (last.ident.to_string().as_str(), inner) {
                    ("Pin", Some(Kind::Mutable)) => return Kind::PinnedMutable,
                    ("Option", Some(Kind::Mutable)) => return Kind::OptionalMutable,
                    ("Option", Some(Kind::Copy | Kind::Lent)) => return Kind::Copy,
                    ("Option", Some(Kind::Owned)) => return Kind::OptionalOwned,
                    ("Box", Some(Kind::Callback)) => return Kind::Callback,
                    (name, None) if PRIMITIVES.contains(&name) => return Kind::Copy,
                    _ if has_callback_bound(&last.ident, generics) => return Kind::Callback,
                    _ => {}
                }
            }
        }
        _ => {}
    }
    let written = ty.to_token_stream().to_string().replace("'static", "");
    let is_opaque = matches!(ty, Type::ImplTrait(_));
    if written.contains(['&', '\'']) && !is_opaque { Kind::Borrowing } else { Kind::Owned }
}

fn is_plain_data(ty: &Type) -> bool {
    matches!(ty, Type::Slice(_)) || matches!(ty, Type::Path(path) if path.path.is_ident("str"))
}

fn has_callback_bound(name: &Ident, generics: &Generics) -> bool {
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    generics.type_params().any(|parameter| parameter.ident == *name && is_callback(&parameter.bounds))
        || predicates.into_iter().any(|predicate| {
            matches!(predicate, WherePredicate::Type(bound)
                if matches!(&bound.bounded_ty, Type::Path(path) if path.path.is_ident(name)) && is_callback(&bound.bounds))
        })
}

fn is_callback<'a>(bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>) -> bool {
    bounds.into_iter().any(|bound| {
        matches!(bound, syn::TypeParamBound::Trait(bound)
            if bound.path.segments.last().is_some_and(|last| last.ident == "FnMut" || last.ident == "AsyncFnMut"))
    })
}
