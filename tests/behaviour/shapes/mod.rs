//! One awkward but ordinary function in each file. Its body must run exactly three times.

mod support;

mod anyhow_bail;
mod arc_self_consumed;
mod arg_rebound_to_local;
mod async_callback_arg;
mod async_trait_impl;
mod async_trait_owned_args;
mod borrow_from_ref_self;
mod borrowed_is_never_cloned;
mod box_dyn_error;
mod boxed_self;
mod cfg_arguments;
mod consumed_parts_of_patterns;
mod deny_warnings;
mod destructured_args;
mod diverging_body;
mod drop_order_of_used_args;
mod early_return;
mod fn_mut_callbacks;
mod formatted_mut_self;
mod future_size;
mod generics_where_const;
mod impl_trait_arg;
mod impl_trait_return;
mod inner_attribute;
mod instrument_above;
mod instrument_with_owned_args;
mod interior_changes_are_undone;
mod items_in_body;
mod local_name_collisions;
mod macro_rules_fragments;
mod macro_rules_options;
mod mut_arg_accumulates;
mod mut_inside_other_types;
mod mut_ref_to_non_sync;
mod mut_refs_moved;
mod mut_self;
mod mut_self_by_value;
mod native_trait_default;
mod native_trait_impl;
mod non_clone_non_sync_arg;
mod not_send_future;
mod opaque_and_borrowed_errors;
mod outer_attributes;
mod own_error_for_status;
mod owned_clone_consumed;
mod owned_non_clone_borrowed;
mod owned_self_borrowed;
mod pinned_self;
mod question_converts_error;
mod question_in_async_block;
mod question_in_closure;
mod question_in_macro_args;
mod question_mark;
mod recursion;
mod ref_self;
mod renamed_dependency;
mod result_alias;
mod return_in_macro;
mod returns_boxed_future;
mod returns_impl_future;
mod returns_pinned_box;
mod self_type_paths;
mod send_with_borrowed_args;
mod send_with_non_send_error;
mod send_with_non_sync_arg;
mod shadowed_modules;
mod shadowed_ok;
mod tail_expr;
mod unsafe_async;
mod unsize_ok_value;
mod unused_guard_args;

macro_rules! shapes {
    ($($shape:ident)*) => {$(
        #[tokio::test(start_paused = true)]
        async fn $shape() {
            support::reset(2);
            $shape::check().await;
            assert_eq!(support::calls(), 3);
        }
    )*};
}

shapes! {
    anyhow_bail arc_self_consumed arg_rebound_to_local async_callback_arg async_trait_impl
    async_trait_owned_args borrow_from_ref_self borrowed_is_never_cloned box_dyn_error boxed_self
    cfg_arguments consumed_parts_of_patterns deny_warnings destructured_args diverging_body
    drop_order_of_used_args early_return fn_mut_callbacks formatted_mut_self future_size
    generics_where_const impl_trait_arg impl_trait_return inner_attribute instrument_above
    instrument_with_owned_args interior_changes_are_undone items_in_body local_name_collisions
    macro_rules_fragments macro_rules_options mut_arg_accumulates mut_inside_other_types
    mut_ref_to_non_sync mut_refs_moved mut_self mut_self_by_value native_trait_default
    native_trait_impl non_clone_non_sync_arg not_send_future opaque_and_borrowed_errors
    outer_attributes own_error_for_status owned_clone_consumed owned_non_clone_borrowed
    owned_self_borrowed pinned_self question_converts_error question_in_async_block
    question_in_closure question_in_macro_args question_mark recursion ref_self renamed_dependency
    result_alias return_in_macro returns_boxed_future returns_impl_future returns_pinned_box
    self_type_paths send_with_borrowed_args send_with_non_send_error send_with_non_sync_arg
    shadowed_modules shadowed_ok tail_expr unsafe_async unsize_ok_value unused_guard_args
}
